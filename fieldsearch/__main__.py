"""The program: the command line, which opens the window when it is given no command."""

import sys
from pathlib import Path

from fieldsearch.cli.app import program


def _open_window(collection: Path | None, folder: Path | None) -> int:
    from fieldsearch.ui.launch import launch

    return launch(collection, folder)


def main() -> None:
    """Run the command in `sys.argv`. An unexpected error goes to the log, with no traceback."""
    try:
        program.main(prog_name="fieldsearch", obj=_open_window, windows_expand_args=False)
    except Exception as error:
        from fieldsearch.base import logs

        cause = logs.report(error).strip().rpartition("\n")[2]
        sys.exit(
            f"Something went wrong inside fieldsearch ({cause}). What was finished is kept. To "
            f"report the fault, send {logs.path()}"
        )


if __name__ == "__main__":
    main()
