"""Any file, folder or frame as named columns, whatever it holds."""
