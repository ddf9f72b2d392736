import json

import pytest

from retrylab.suite.importing import import_environment, import_file
from retrylab.workbench.drafts.draft import blank_draft
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.importing import add_imported_environment, open_imported_test
from retrylab.workbench.editing.state import StateStore


def import_collection(bench, folder, url):
    schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"
    items = [{"name": "List", "request": {"method": "GET", "url": url}}]
    path = folder / "shop.json"
    path.write_text(json.dumps({"info": {"name": "Shop", "schema": schema}, "item": items}))
    open_imported_test(bench, import_file(path), path)


@pytest.mark.parametrize(("url", "stays"), [("{{api}}/a", True), ("http://127.0.0.1/a", False)])
def test_an_environment_imported_first_stays_if_the_collection_needs_it(tmp_path, url, stays):
    bench, path = Workbench(blank_draft()), tmp_path / "staging.env"
    path.write_text("api=http://127.0.0.1:1\n")
    name = add_imported_environment(bench, import_environment(path))
    import_collection(bench, tmp_path, url)
    assert bench.draft.environment == (name if stays else "")


def test_an_import_is_still_reviewed_after_a_restart(tmp_path):
    bench, restarted = Workbench(blank_draft()), Workbench(blank_draft())
    store = StateStore(bench)
    import_collection(bench, tmp_path, "http://127.0.0.1/a")
    store.save(store.snapshot("system", ""))
    StateStore(restarted).restore()
    assert restarted.needs_review
