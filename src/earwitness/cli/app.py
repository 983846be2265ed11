"""The ``earwitness`` command: its verbs, and how errors and warnings reach the user."""

import atexit
import gc
import io
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from earwitness.cli import batches, clips, results, serving, speakers, training
from earwitness.cli.printing import remark, show
from earwitness.core.errors import FileAccessError, InputError, InputWarning

# Status 1 means "not accepted" and nothing else, so a fault and a closed pipe have their own.
BAD_INPUT, FAULT, CLOSED_PIPE = 2, 70, 141
_BRIEF_COMMANDS = ("compare", "verify", "identify")
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (
    clips.compare,
    speakers.enrol,
    speakers.verify,
    speakers.identify,
    speakers.speakers,
    speakers.forget,
    training.train,
    training.calibrate,
    batches.trials,
    batches.score,
    results.fuse,
    results.evaluate,
    batches.extract,
    training.recipes,
    clips.inspect,
    serving.serve,
):
    app.command()(command)
app.command("enroll", hidden=True)(speakers.enrol)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Is this the same speaker? Verification from a few seconds of speech, in any words."""
    if version:
        from importlib.metadata import version as installed

        print(installed("earwitness"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments and arguments[0] in _BRIEF_COMMANDS:
        # Imports make many objects and no garbage. Sifting them is a fifth of the command's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a console without Unicode
    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        warnings.showwarning = lambda message, *_, **__: remark(f"warning: {message}")
        try:
            return int(app(arguments, prog_name="earwitness", standalone_mode=False) or 0)
        except InputError as error:
            code, message = error.code, str(error)
        except OSError as error:
            code, message = FileAccessError.code, f"{error.filename or 'output'}: {error.strerror}."
        except typer.TyperException as error:
            code, message = "bad_usage", f"{error.format_message().rstrip('.')}. See --help."
        except SystemExit as end:
            if isinstance(end.__context__, BrokenPipeError):
                return CLOSED_PIPE
            raise
        except Exception:
            traceback.print_exc()
            return FAULT
    remark(f"error: {message}")
    if "--json" in arguments:
        show({"error": code, "message": message}, message, as_json=True)
    return BAD_INPUT
