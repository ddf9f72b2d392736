"""The Audit panel of the Your app tab."""
