// The URL says what is shown. Filters, links and Back all change it, and then call arrive().
// live.js or saved.js supplies show(), which brings the page in line with the URL and says whether it did.

const TYPING_PAUSE_MS = 250;
const ANY = ["All", ".*", "$__all"]; // as in filters.py
const form = byId("filters");
const fields = [...form.querySelectorAll("[name]")];
const openedByReader = new Map(); // by id; it outlasts the element, which may be on another page for a while
let typing;
let followed; // the latest link

function linkedId() {
  return location.hash.slice(1);
}

function linkedElement() {
  return elementWithId(linkedId());
}

function markLinked() {
  document.querySelector(".linked")?.classList.remove("linked");
  linkedElement()?.classList.add("linked");
}

function fillForm() {
  const query = new URLSearchParams(location.search);
  for (const field of fields) {
    const value = query.get(field.name) ?? "";
    field.value = field.options && ANY.includes(value) ? "" : value;
    // A value that is not on offer filters all the same, and so must be seen.
    if (field.selectedIndex === -1) field.add(new Option(value, value, false, true));
  }
}

function reveal() {
  const target = linkedElement();
  byId("missing").hidden = !linkedId() || Boolean(target);
  if (!target) return;
  if (target.matches("details")) {
    target.open = true;
    openedByReader.set(target.id, true);
  }
  focusOn(target);
  target.scrollIntoView();
}

// `earlier` is what remember() has stored, if the reader has been here before.
async function arrive(earlier) {
  if (!(await show())) return;
  document.body.style.minHeight = "";
  for (const [id, open] of [...openedByReader, ...(earlier?.opened ?? [])]) if (byId(id)) byId(id).open = open;
  markLinked();
  byId("missing").hidden = true;
  if (earlier?.isAtTop) scrollTo(0, 0);
  else if (!returnTo(earlier?.places ?? [])) reveal();
  if (earlier?.focus) elementAt(earlier.focus)?.focus({ preventScroll: true });
}

// The link that was followed may have left the page, and Tab would then start from wherever the browser likes.
async function arriveWithFocus(earlier) {
  await arrive(earlier);
  if (isFocusLost()) focusOn([...document.querySelectorAll(".incident, .lanes")].find(isInView) ?? byId("standing"));
}

// Stores the reader's place with this entry of the browser's history.
function remember(focused = document.activeElement) {
  const folds = [...document.querySelectorAll("details[id]")].filter((each) => !each.closest("[hidden]"));
  const earlier = {
    isAtTop: scrollY === 0 && !linkedId(),
    places: places(),
    opened: folds.map((each) => [each.id, each.open]),
    // The filters never lose the focus by themselves, and giving it back would raise a phone's keyboard.
    focus: focused.closest("#main, #standing") ? addressOf(focused) : null,
  };
  history.replaceState(earlier, "");
}

function applyForm() {
  clearTimeout(typing);
  const before = new URLSearchParams(location.search);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  if (fields.every((field) => (before.get(field.name) ?? "") === field.value)) return;
  // A search inside one incident stays inside it.
  if (before.has("incident")) query.set("incident", before.get("incident"));
  // Back undoes a search at once, not letter by letter.
  const isRefinement = before.has("q") && query.has("q") && before.get("q") !== query.get("q");
  remember();
  history[isRefinement ? "replaceState" : "pushState"](null, "", `?${query}`);
  openedByReader.clear();
  arrive();
}

function onClick(event) {
  const details = event.target.closest("summary")?.parentElement;
  if (details) openedByReader.set(details.id, !details.open);
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  followed = link;
  remember(link); // Safari gives a link no focus, and on a phone it sends no beforeunload
  if (!link.matches('[href^="?"], [href^="#"]')) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  fillForm();
  if (!linkedId()) {
    scrollTo(0, 0);
    focusOn(byId("standing"));
  }
  arriveWithFocus();
}

function startNavigation() {
  history.scrollRestoration = "manual";
  form.addEventListener("change", applyForm);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    applyForm();
  });
  byId("q").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(applyForm, TYPING_PAUSE_MS);
  });
  for (const button of document.querySelectorAll(".dismiss")) {
    button.addEventListener("click", () => (button.parentElement.hidden = true));
  }
  addEventListener("click", onClick);
  addEventListener("popstate", (event) => {
    fillForm();
    arriveWithFocus(event.state);
  });
  // For the way back from a runbook or a silence.
  addEventListener("beforeunload", () => remember(isFocusLost() ? followed : undefined));
  fillForm();
  const earlier = history.state;
  const arrival = arrive(earlier);
  // The browser goes to the link's #id by itself once the page has loaded, and drops the focus as it does.
  addEventListener("load", async () => {
    await arrival;
    await new Promise(requestAnimationFrame);
    const target = (earlier?.focus && elementAt(earlier.focus)) || linkedElement();
    if (target && isFocusLost()) focusOn(target);
  });
}
