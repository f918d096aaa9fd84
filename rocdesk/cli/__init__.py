"""The command line: `rocdesk report`."""
