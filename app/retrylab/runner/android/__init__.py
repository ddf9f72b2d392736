"""Attaching an Android device or emulator to the proxy through adb, and putting it back."""
