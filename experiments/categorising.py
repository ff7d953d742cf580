"""`categorise`: a machine extracted from pushes, whose last state is a push's category."""

import pandas as pd

from ..analysis.categories import category_metrics, category_sections, to_dot
from ..datasets.fingerprints import fingerprint
from ..datasets.folder import RUN, Metrics, write_atomically, write_json
from ..datasets.sources import open_source, sample
from ..learners.automata.description import describe_machine
from ..learners.automata.extraction import extract_machine
from ..learners.automata.pushes import clusters, sequences_of
from ..learners.dynamics.storage import load_model, model_fingerprint
from .configs.pushing import CategoriseJob
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder


@takes_fields_of(CategoriseJob)
def categorise(job: CategoriseJob) -> Metrics:
    """Extract a machine of at most `states` from at most `episodes` pushes into `out`; returns the metrics."""
    model = load_model(job.model, job.device)
    source = open_source(job.data)
    pushes = sample(source, job.episodes)
    model.require_fit(pushes)
    with RunFolder.of(job, RUN, model=model_fingerprint(job.model), data=fingerprint(pushes)) as run:
        run.describe()
        sequences = sequences_of(pushes, model if job.source == "hidden" else None, job.seed)
        extraction = extract_machine(sequences.points, sequences.inputs, sequences.outputs, job.states, job.seed)
        machine, visited = extraction
        description = describe_machine(extraction, sequences, pushes.ids)
        write_json(run.path / "machine.json", description)
        write_atomically(run.path / "machine.dot", to_dot(description))

        categories = visited[:, -1]
        count = len(set(categories))
        by_k_means = clusters(sequences.points[:, -1], count, job.seed)
        table = pd.DataFrame({"episode": pushes.ids, "category": categories, "k_means": by_k_means})
        write_atomically(run.path / "categories.csv", table.to_csv(index=False))

        origin = "the LSTM's hidden states" if job.source == "hidden" else "the sensorimotor sequences"
        summary = (
            f"A machine of {len(machine)} states from {origin}, for {len(pushes):,} of {len(source):,} pushes. "
            f"They end in {count} of the states, which are their categories."
        )
        metrics = {"summary": summary, "categories": category_metrics(categories, by_k_means, pushes.outcome)}
        return run.finish(f"Categories {run.name}", metrics, category_sections(metrics, description, pushes))
