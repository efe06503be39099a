"""The program: the command line, which opens the window when it is given no command."""

from pathlib import Path

from fieldsearch.cli.app import program


def _open_window(collection: Path | None, folder: Path | None) -> int:
    from fieldsearch.ui.launch import launch

    return launch(collection, folder)


def main() -> None:
    program.main(prog_name="fieldsearch", obj=_open_window, windows_expand_args=False)


if __name__ == "__main__":
    main()
