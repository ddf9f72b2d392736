"""Running an app behind the proxy: the lifetimes of the proxy, the command and the journal."""
