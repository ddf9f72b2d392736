"""Sockets, TLS, HTTP/1.1 and HTTP/2, for live runs and the proxy alike."""
