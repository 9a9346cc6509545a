"""The table of printed forms: for each kind, how its rows and descriptions are known, and what JSON they show."""

from detector.readers.kind_names import KindName
from detector.readers.text.forms import cluster, custom, network, openshift, pods, storage, workloads
from detector.readers.text.forms.form import Form

# In the order in which they are tried, on text that does not name its kind.
FORMS = (
    Form("Event", telling_headings="REASON OBJECT, REASON LASTSEEN, REASON TYPE MESSAGE"),  # see event_rows.py
    pods.POD,
    cluster.NODE,
    *openshift.FORMS,
    *workloads.FORMS,
    *network.FORMS,
    *storage.FORMS,
    *cluster.FORMS,
    *custom.FORMS,
)
_BY_KIND = {form.kind: form for form in FORMS}


def form_of(kind: KindName) -> Form:
    """Returns a kind's row. Of a built-in kind that has none, only the metadata is read."""
    form = _BY_KIND.get(kind.kind)
    if kind.is_built_in:
        return form or Form(kind.kind)
    return custom.ANY._replace(header=form.header) if form and form in custom.FORMS else custom.ANY
