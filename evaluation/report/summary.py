"""What a run's report says, as tables: pages, datasets, failures and notes."""

from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

import pandas as pd

from docclean.batch.find import dataset_of
from docclean.batch.run import Run
from docclean.batch.settings import Settings
from docclean.damage_kinds import KINDS
from docclean.errors import LESS_MEMORY, SOME_FILES_FAILED, NotEnoughMemory
from evaluation.metrics import TruthCounts, word_error
from evaluation.scoring import READINGS, score_document

NOTED = "waiting", "skipped", "left over", "pruned"
WORSE_BY, NO_CHANGE = 2, 0.05  # points of word error, for a page and for a dataset
NAMED = 10  # datasets in a sentence
NEEDS_A_PERSON = 10  # concern: wrong words in a hundred
DAMAGE_FOUND = 0.1  # share of the inked area
CONFIDENCES = ["confidence", "raw_confidence", "cleaned_confidence"]
FACTS = ["kind", "words", *CONFIDENCES, "unsure", "turned", "skew", "ink_removed", "mismatch"]
ERRORS = [f"{reading}_{unit}_error" for unit in ("word", "token") for reading in READINGS]
COUNTS = [f"{reading}_{name}" for reading in READINGS for name in TruthCounts._fields]
LANGUAGES = ["language", "missing_language"]
PAGE_COLUMNS = [
    "dataset",
    "file",
    "page",
    "this_run",
    "concern",
    *FACTS,
    *ERRORS[:3],
    *KINDS,
    "damage",
    "flags",
    *ERRORS[3:],
    *LANGUAGES,
]


@dataclass(frozen=True)
class Summary:
    pages: pd.DataFrame
    """Worst first."""
    datasets: pd.DataFrame
    failures: pd.DataFrame
    notes: pd.DataFrame
    """Files that were skipped, left for the next run, or done with something to say."""
    about: str
    """When the run was, and its settings."""

    @property
    def new_failures(self) -> int:
        return int(self.failures["new"].sum())

    @property
    def exit_code(self) -> int:
        remedies = set(self.failures["remedy"][self.failures["new"]])
        return NotEnoughMemory.exit_code if LESS_MEMORY in remedies else SOME_FILES_FAILED if remedies else 0

    def languages(self) -> str:
        """Those that were found, and any that Tesseract has no data for."""
        found, missing = (self.pages[name][self.pages[name] != ""].value_counts() for name in LANGUAGES)
        listed = ", ".join(f"{name} ({counted(count, 'page')})" for name, count in found.items())
        sentences = [f"Languages: {listed}."] if listed else []
        if len(missing):
            packages = " ".join(f"tesseract-ocr-{str(name).replace('_', '-')}" for name in missing.index)
            sentences.append(f"Tesseract has no data for {', '.join(missing.index)}.")
            sentences.append(f"Install it (`apt-get install {packages}`), and use --redo all.")
        return " ".join(sentences)

    def this_run(self) -> str:
        fresh = self.pages[self.pages["this_run"]]
        parts = [f"This run read {counted(len(fresh), 'page')} in {counted(fresh['file'].nunique(), 'file')}"]
        if len(fresh) < len(self.pages):
            parts.append(f"{counted(len(self.pages) - len(fresh), 'page')} done earlier")
        if len(self.failures):
            parts.append(f"{counted(len(self.failures), 'file')} failed ({self.new_failures} new)")
        states = self.notes["status"].value_counts()
        parts += [f"{counted(states[state], 'file')} {state}" for state in NOTED if state in states]
        return "; ".join(parts) + "."


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def summarise(run: Run) -> Summary:
    done, raised = run.finished(), run.ledger.alarms()
    for name, source in done.items():
        score_document(run.ledger, source, run.entries[name].pages)
    run.ledger.commit()
    pages = _pages([row for row in run.ledger.scored_pages() if row["file"] in done], run.number)
    failures = [(alarm.name, alarm.cause, remedy, alarm not in raised) for alarm, remedy in run.failures().items()]
    notes = [(name, "waiting", "It is still being copied in, and is left for the next run.") for name in run.waiting]
    notes += [(name, "done", note) for name in done if (note := run.entries[name].note)]
    status, fate = (
        ("pruned", "were removed") if run.job.settings.prune else ("left over", "are still here; --prune removes them")
    )
    notes += [(name, status, f"{reason}. Its outputs {fate}.") for name, reason in run.leftovers.items()]
    notes += [(str(name), "done", note) for name, note in pages.groupby("file")["truth_note"].first().dropna().items()]
    notes += [(name, "skipped", "It is not a PDF or an image.") for name in run.listing.skipped]
    rows = [{"dataset": name} | dataset_row(part) for name, part in pages.groupby("dataset")]
    return Summary(
        pages,
        pd.DataFrame(rows, columns=["dataset", *dataset_row(pages[:0])]),
        pd.DataFrame(failures, columns=["file", "cause", "remedy", "new"])
        .astype({"new": bool})
        .sort_values(["new", "file"], ascending=[False, True]),
        pd.DataFrame(notes, columns=["file", "status", "note"]),
        _about(run.job.settings),
    )


def _about(settings: Settings) -> str:
    options = (
        f"--{'no-' * (value is False)}{name.replace('_', '-')}{'' if isinstance(value, bool) else f' {value}'}"
        for name, value in settings.model_dump(exclude_defaults=True).items()
    )
    when = datetime.now().astimezone().strftime("%Y-%m-%d at %H:%M %Z")
    return f"Run on {when} by docclean {version('docclean')}, with {' '.join(options) or 'the default settings'}."


def made_worse(pages: pd.DataFrame) -> pd.Series:
    return pages["delivered_word_error"] - pages["raw_word_error"] > WORSE_BY


def to_check(pages: pd.DataFrame) -> pd.Series:
    return (pages["concern"] >= NEEDS_A_PERSON) | made_worse(pages)


def _pages(rows: list[dict], run: int) -> pd.DataFrame:
    for row in rows:
        found = [kind for kind, share in row["damage"].items() if share >= DAMAGE_FOUND]
        row |= row["damage"] | {"damage": ", ".join(found), "flags": " ".join(row["flags"])}
        row |= {"dataset": dataset_of(row["file"]), "this_run": row["run"] == run}
    pages = pd.DataFrame(rows, columns=[*PAGE_COLUMNS, *COUNTS, "truth_note"])
    pages[LANGUAGES] = pages[LANGUAGES].astype(object).fillna("")
    numbers = ["concern", *CONFIDENCES, "unsure", "ink_removed", "mismatch", *ERRORS, *COUNTS, *KINDS]
    pages = pages.astype(dict.fromkeys(numbers, float) | {"this_run": bool})
    return pages.sort_values(["concern", "file", "page"], ascending=[False, True, True], ignore_index=True)


def spread(mismatches: pd.Series) -> dict[str, float]:
    """The paper's four figures."""
    known = mismatches.dropna()
    return {
        "mean": known.mean(),
        "max": known.max(),
        "above_5": 100 * (known > 5).mean(),
        "above_10": 100 * (known > 10).mean(),
    }


def dataset_row(pages: pd.DataFrame) -> dict[str, float | int | None]:
    """Rates are percentages. Born-digital pages were not cleaned, so they have no part in the mismatch."""
    scans = pages[pages["kind"] != "digital"]
    if scans["mismatch"].isna().mean() > 0.1:  # with --no-compare only pages in other scripts have a raw reading
        scans = scans[:0]
    row: dict[str, float | int | None] = {
        "files": pages["file"].nunique(),
        "pages": len(pages),
        "pages_this_run": int(pages["this_run"].sum()),
        "pages_to_check": int(to_check(pages).sum()),
        **{f"mismatch_{name}": value for name, value in spread(scans["mismatch"]).items()},
        **{name: scans[CONFIDENCES].dropna()[name].mean() for name in CONFIDENCES[1:]},
        "pages_with_truth": int(pages["delivered_right"].count()),
    }
    for reading in READINGS:
        # A reading that only some pages have would not be comparable with the others.
        whole = pages[f"{reading}_right"].count() == row["pages_with_truth"] != 0
        total = TruthCounts(*(int(pages[f"{reading}_{name}"].sum()) for name in TruthCounts._fields))
        rates = {
            "word_error": float(word_error(total.right, total.found, total.wanted)),
            "wer": 100 * total.word_edits / max(total.words, 1),
            "cer": 100 * total.character_edits / max(total.characters, 1),
            "right_words": total.right,
            "wrong_digits": total.wrong_digits,
        }
        row |= {f"{reading}_{name}": rate if whole else None for name, rate in rates.items()}
    errors = {}
    for reading in READINGS:
        counts = (pages[f"{reading}_{name}_tokens"].sum() for name in ("right", "found", "wanted"))
        errors[f"{reading}_token_error"] = None if row[f"{reading}_word_error"] is None else float(word_error(*counts))
    worse = 100 * made_worse(pages).sum() / max(pages["raw_word_error"].count(), 1)
    return row | {"pages_worse": None if row["raw_word_error"] is None else worse} | errors


def verdict(pages: pd.DataFrame) -> str:
    """Whether cleaning helped, and how many pages need a person."""
    if pages.empty:
        return "No page has been read."
    row = {name: None if pd.isna(value) else value for name, value in dataset_row(pages).items()}
    raw, delivered = row["raw_word_error"], row["delivered_word_error"]
    with_truth = f"on the {counted(int(row['pages_with_truth'] or 0), 'page')} with truth"
    if raw is not None and delivered is not None:
        answer = (
            "helped" if delivered < raw - NO_CHANGE else "hurt" if delivered > raw + NO_CHANGE else "made no difference"
        )
        answer = f"Cleaning {answer}: word error went from {raw:.1f}% to {delivered:.1f}% {with_truth}."
    elif delivered is not None:
        answer = f"Word error is {delivered:.1f}% {with_truth}; the raw pages were not all read for comparison."
    elif row["mismatch_mean"] is not None and row["raw_confidence"] and row["cleaned_confidence"]:
        answer = (
            f"Cleaning changed {row['mismatch_mean']:.1f}% of the words on an average page, and confidence went from "
            f"{row['raw_confidence']:.0f} to {row['cleaned_confidence']:.0f}. "
            "Without truth files, that shows change, not correctness."
        )
    else:
        answer = "There are too few raw readings of scanned text to compare with."
    worse = f", with {made_worse(pages).sum():,} made worse" if made_worse(pages).any() else ""
    look = f"Worth a look: {row['pages_to_check']:,} of {counted(len(pages), 'page')}{worse}."
    return " ".join(filter(None, [answer, _datasets_made_worse(pages), look]))


def _datasets_made_worse(pages: pd.DataFrame) -> str:
    total = pages.dropna(subset="raw_right").groupby("dataset")[COUNTS].sum()
    raw, delivered = (
        word_error(*(total[f"{reading}_{name}"].to_numpy() for name in ("right", "found", "wanted")))
        for reading in ("raw", "delivered")
    )
    changes = zip(total.index, raw, delivered)
    worse = [f"{name} ({before:.1f}% to {after:.1f}%)" for name, before, after in changes if after > before + NO_CHANGE]
    more = f" and {len(worse) - NAMED} more" if len(worse) > NAMED else ""
    return f"It got worse on {', '.join(worse[:NAMED])}{more}." if worse and len(total) > 1 else ""


HEADINGS = {
    "dataset": "Dataset",
    "pages": "Pages",
    "pages_to_check": "To check",
    "raw_word_error": "Word error, raw %",
    "cleaned_word_error": "Word error, cleaned %",
    "delivered_word_error": "Word error, delivered %",
    "raw_token_error": "Token error, raw %",
    "delivered_token_error": "Token error, delivered %",
    "pages_worse": "Pages worse %",
    "mismatch_mean": "Mismatch, mean %",
    "mismatch_max": "Mismatch, max %",
    "mismatch_above_5": "Mismatch over 5, % of pages",
    "mismatch_above_10": "Mismatch over 10, % of pages",
}


def headline_table(datasets: pd.DataFrame) -> pd.DataFrame:
    """The columns that people read, less those that no dataset has."""
    table = datasets[list(HEADINGS)]
    return (table.dropna(axis=1, how="all") if len(table) else table).rename(columns=HEADINGS)
