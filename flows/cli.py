"""The command line. Commands import what they need when they run, so that --help loads neither torch nor Prefect."""

import importlib
import io
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter, validators

from docclean.batch.settings import Settings
from docclean.errors import SOME_FILES_FAILED, DoccleanError, SetupError
from docclean.formats.suffixes import RESULT_SUFFIXES, Format
from docclean.imports import quick_imports
from docclean.pipeline.settings import ReadingSettings
from docclean.tracebacks import explained
from docclean.training.settings import TrainingSettings
from evaluation.paper.settings import EvaluationSettings
from flows import own_server
from flows.progress import progress_bar, say

INTERRUPTED = 130
CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"  # the server is still sent the log
PathOrPipe = Annotated[Path, Parameter(allow_leading_hyphen=True)]
FLAT = Parameter(name="*", negative_iterable=())
Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]

app = App(
    name="docclean",
    help="Clean bad scans, OCR them, and report what cleaning changed.",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


@app.command(sort_key=1)
def run(input_dir: Path, output_dir: PathOrPipe, /, *, settings: Annotated[Settings, FLAT] = Settings()) -> int:
    """Write a searchable PDF and a text file for each scan in a folder, and a report. A rerun does only what is new."""
    from docclean.batch import workers

    if str(output_dir) == "-" or (output_dir.suffix.lower() in RESULT_SUFFIXES and not output_dir.is_dir()):
        command = shlex.join(["docclean", "ocr", str(input_dir), str(output_dir)])
        raise SetupError("`run` writes a folder.", f"For one result from one file, use: {command}")
    _check_set_up(input_dir, settings)
    if settings.verbose:
        os.environ.setdefault(CONSOLE_LEVEL, "INFO")
    count = 1 if settings.dask else min(settings.workers or workers.usable_cores(), 2)
    workers.warm_up(settings.for_this_machine(), count)  # while Prefect starts
    return _run_flow("clean_and_ocr", input_dir, output_dir, settings)


@app.command(sort_key=2)
def ocr(
    file: PathOrPipe,
    result: PathOrPipe,
    /,
    *,
    format: Format | None = None,
    pages: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    password_file: Path | None = None,
    pdfa: bool = False,
    workers: Count = None,
    verbose: bool = False,
    settings: Annotated[ReadingSettings, FLAT] = ReadingSettings(),
) -> int:
    """Read one file, with no Prefect, ledger or report.

    Parameters
    ----------
    file
        A PDF or an image, or - for standard input.
    result
        Ends in .pdf, .txt, .json, .hocr or .xml (ALTO). Or - for text on standard output.
    format
        Overrules the result's extension.
    pages
        Read only these, such as 1,3-5. A PDF keeps the others as they are.
    password_file
        Holds the PDF's password. DOCCLEAN_PASSWORD may hold it instead; at a terminal you are asked.
    pdfa
        Convert a PDF to PDF/A, or say what prevents it. Images always give PDF/A.
    workers
        Pages in progress at once. By default one for each core.
    verbose
        Show each page's steps.
    """
    from docclean.batch.workers import usable_cores, warm_up

    _check_engines(settings)
    warm_up(settings, 1, reads_sample=False)  # while this process opens the file
    with quick_imports():
        from flows import one_file

    password, slots = one_file.password_from(password_file), workers or usable_cores()
    return one_file.ocr(
        file, result, settings, format=format, pages=pages, password=password, pdfa=pdfa, slots=slots, verbose=verbose
    )


@app.command(sort_key=3)
def clean(
    input_dir: Path,
    output_dir: Path,
    /,
    *,
    model: str = "default",
    device: str = "auto",
    workers: Count = None,
    straighten: bool = False,
    split: bool = False,
) -> int:
    """Write restored pages as PNG, with no OCR.

    Parameters
    ----------
    model
        'default' or the path of a checkpoint.
    device
        'auto', 'cpu', 'cuda' or 'cuda:N'.
    workers
        Pages in progress at once. By default one for each core.
    straighten
        Cut each sheet from its background, stand it upright, and undo its skew and perspective.
    split
        Part each two-page spread into a left and a right page.
    """
    from docclean.batch.clean_folder import clean_folder

    with progress_bar("pages") as show:
        pages, failures = clean_folder(
            input_dir,
            output_dir,
            Settings(model=model, device=device, workers=workers, straighten=straighten),
            show,
            split,
        )
    for name, cause in failures.items():
        say(f"{name}: {cause}", sys.stderr)
    say(f"Restored pages written to {output_dir / 'pages'}: {pages}", sys.stdout)
    return SOME_FILES_FAILED if failures else 0


@app.command(sort_key=4)
def serve(
    input_dir: Path,
    output_dir: Path,
    /,
    *,
    cron: str | None = None,
    port: int = 4200,
    settings: Annotated[Settings, FLAT] = Settings(),
) -> int:
    """Serve the flows as Prefect deployments, to run by hand or on a schedule.

    Parameters
    ----------
    cron
        A schedule in this machine's time zone, such as "0 2 * * *".
    port
        Of the Prefect server that is started on 127.0.0.1, unless PREFECT_API_URL names one.
    """
    _check_set_up(input_dir, settings)
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")  # or a run started by hand waits up to 10 s
    from flows.serve import serve

    serve(input_dir, output_dir, settings, cron, port)
    return 0


@app.command(sort_key=5)
def train(*, settings: Annotated[TrainingSettings, FLAT] = TrainingSettings()) -> int:
    """Train a model, or adapt one to your own scans. The same command resumes a run that was cut short."""
    return _run_flow("train", settings)


@app.command(sort_key=6)
def evaluate(
    datasets: Path,
    output_dir: Path,
    /,
    *,
    settings: Annotated[EvaluationSettings, FLAT] = EvaluationSettings(),
) -> int:
    """Compare models and baselines over datasets: the paper's tables and figures, and error against truth."""
    return _run_flow("evaluate", datasets, output_dir, settings)


@app.command(sort_key=7)
def build(kind: Literal["watermarked", "noisy"], clean_dir: Path, output_dir: Path, /, *, pages: Count = None) -> int:
    """Make a dataset from clean pages.

    Parameters
    ----------
    kind
        'watermarked' is the paper's Dataset I, for evaluate. 'noisy' is labelled folders, for train --noisy.
    pages
        Use at most this many pages.
    """
    from evaluation.paper.datasets import build_noisy, build_watermarked

    count = (build_watermarked if kind == "watermarked" else build_noisy)(clean_dir, output_dir, pages)
    say(f"Pages written to {output_dir}: {count}", sys.stdout)
    return 0


def _check_set_up(input_dir: Path, settings: Settings) -> None:
    """What can be said before Prefect has started."""
    from docclean.batch.find import require_input

    require_input(input_dir)
    settings.check()
    _check_engines(settings)


def _check_engines(settings: ReadingSettings) -> None:
    from docclean.model.catalogue import locate
    from docclean.ocr.rapid_models import model_files
    from docclean.ocr.tesseract import require_languages

    locate(settings.model)
    require_languages(settings.lang)
    model_files(settings.ocr_models)


def _run_flow(name: str, *arguments: Any) -> int:
    """`name` is that of the flow and of its module."""
    os.environ.setdefault(CONSOLE_LEVEL, os.environ.get("PREFECT_LOGGING_LEVEL", "CRITICAL"))
    os.environ.setdefault("PREFECT_SERVER_LOGGING_LEVEL", "CRITICAL")
    own_server.start_temporary()
    with quick_imports():
        from prefect.exceptions import TerminationSignal

        from flows.outcome import FilesFailed

        flow = getattr(importlib.import_module(f"flows.{name}"), name)
    try:
        with own_server.naming_faults():
            state = flow(*arguments, return_state=True)
    except TerminationSignal as error:
        raise KeyboardInterrupt from error
    fault = None if state.is_completed() else state.result(raise_on_failure=False)
    if fault and not isinstance(fault, FilesFailed):
        raise fault
    say(state.message, sys.stdout)
    return fault.exit_code if fault else 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = app(exit_on_error=False)
    except CycloptsError:
        code = DoccleanError.exit_code
    except KeyboardInterrupt:
        code = INTERRUPTED
    except Exception as error:
        say(f"docclean: {(fault := explained(error))}", sys.stderr)
        code = fault.exit_code
    if code == INTERRUPTED:
        say(
            "Stopped." + (" Finished work is kept: the same command goes on from here." * (sys.argv[1] != "ocr")),
            sys.stderr,
        )
    sys.exit(code)
