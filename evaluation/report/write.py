"""Writing the whole report of a run."""

from docclean.batch.run import Run
from docclean.files import write_text
from evaluation.report.html import LISTED, write_html
from evaluation.report.pictures import PAGES_IN_DETAIL, keep_previews
from evaluation.report.summary import PAGE_COLUMNS, Summary, headline_table, summarise, verdict
from evaluation.tables import as_csv, as_markdown


def write_report(run: Run) -> Summary:
    summary, output = summarise(run), run.job.output
    files = {
        "summary.csv": as_csv(summary.datasets),
        "pages.csv": as_csv(summary.pages[PAGE_COLUMNS]),
        "failures.csv": as_csv(summary.failures),
        "notes.csv": as_csv(summary.notes),
        "summary.md": summary_markdown(summary),
    }
    for name, text in files.items():
        write_text(output.report / name, text, output.scratch)
    worst = summary.pages[:PAGES_IN_DETAIL]
    keep_previews(zip(worst["file"], worst["page"]), output)
    write_html(summary, run.ledger, output)
    run.ledger.add_alarms(run.failures())
    run.ledger.commit()
    return summary


def summary_markdown(summary: Summary) -> str:
    table = as_markdown(headline_table(summary.datasets))
    parts = ["# What cleaning changed", verdict(summary.pages), table, f"{summary.this_run()} {summary.languages()}"]
    if len(summary.failures):
        parts += ["## Failed files", as_markdown(summary.failures[:LISTED].rename(columns=str.capitalize))]
    return "\n\n".join(part.strip() for part in parts) + "\n"
