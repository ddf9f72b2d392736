"""Carrying an app's connections and requests across the modelled link."""
