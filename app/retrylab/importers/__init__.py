"""Reading the requests that other tools describe. Nothing here runs a script or fetches a URL."""
