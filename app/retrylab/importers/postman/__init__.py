"""Postman collections, read so that they send what newman sends."""
