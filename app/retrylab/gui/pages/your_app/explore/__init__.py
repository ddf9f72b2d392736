"""The Explore panel of Your app, and its grid."""
