"""The main window and its process: menus, files, start-up and exit."""
