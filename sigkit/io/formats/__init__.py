"""One module a format, each with `open_columns(request) -> Columns`, registered in `reading`."""
