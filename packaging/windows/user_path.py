"""Edits the user's PATH: python user_path.py add|remove DIRECTORY

The installer calls this because NSIS strings have a maximum length, and would truncate a long PATH.
"""

import sys

if sys.platform == "win32":
    import winreg

    action, directory = sys.argv[1:]
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            path_value, value_type = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            path_value = ""
            value_type = winreg.REG_EXPAND_SZ
        entries = [entry for entry in path_value.split(";") if entry and entry.lower() != directory.lower()]
        if action == "add":
            entries.append(directory)
        winreg.SetValueEx(key, "Path", 0, value_type, ";".join(entries))
