// The URL says what is shown. Filters, links and Back all change it, and then call arrive().
// live.js or saved.js supplies show(), which brings the page in line with the URL and says whether it did.

const TYPING_PAUSE_MS = 250;
const byId = (id) => document.getElementById(id);
const form = byId("filters");
const fields = [...form.querySelectorAll("[name]")];
const openedByReader = new Map(); // by id; it outlasts the element, which may be on another page for a while
let typing;

function linkedId() {
  return location.hash.slice(1);
}

// The id of a merged incident is on an element inside the card that took it in.
function linkedElement() {
  const element = byId(linkedId());
  return element?.closest(".incident") ?? element;
}

function markLinked() {
  document.querySelector(".linked")?.classList.remove("linked");
  linkedElement()?.classList.add("linked");
}

function isInView(element) {
  const box = element.getBoundingClientRect();
  return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
}

// What the reader is looking at, the likeliest first, and where on the screen it is.
function places() {
  const focused = document.activeElement.closest(".incident, .lanes");
  const inUse = [linkedElement(), focused].filter((element) => element?.matches(".incident, .lanes"));
  // At the very top, a new incident should come into view, not be scrolled past.
  const others = scrollY ? document.querySelectorAll(".incident[open]") : [];
  const rest = scrollY ? document.querySelectorAll(".incident, .lanes") : [];
  return [...inUse, ...others, ...rest].filter(isInView).map((element) => ({
    id: element.id,
    top: element.getBoundingClientRect().top,
    // A closed card that resolves moves far down. Nobody was reading it, so the screen does not go along.
    follow: inUse.includes(element) || Boolean(element.open),
    className: element.className,
  }));
}

function returnTo(candidates) {
  for (const place of candidates) {
    const element = byId(place.id)?.closest(".incident, .lanes");
    if (!element || element.hidden) continue;
    if (!place.follow && element.className !== place.className) continue;
    scrollBy(0, element.getBoundingClientRect().top - place.top);
    return true;
  }
  return false;
}

function fillForm() {
  const query = new URLSearchParams(location.search);
  for (const field of fields) {
    const value = query.get(field.name) ?? "";
    const isUnoffered = field.options && ![...field.options].some((option) => option.value === value);
    field.value = isUnoffered ? "" : value;
  }
}

function reveal() {
  const target = linkedElement();
  byId("missing").hidden = !linkedId() || Boolean(target);
  if (!target) return;
  if (target.matches("details")) {
    target.open = true;
    openedByReader.set(target.id, true);
    target.firstElementChild.focus({ preventScroll: true });
  }
  target.scrollIntoView();
}

async function arrive(earlierPlaces = []) {
  if (!(await show())) return;
  for (const [id, open] of openedByReader) if (byId(id)) byId(id).open = open;
  markLinked();
  byId("missing").hidden = true;
  if (!returnTo(earlierPlaces)) reveal();
}

function go(url, { replace = false } = {}) {
  history.replaceState({ places: places() }, "");
  history[replace ? "replaceState" : "pushState"](null, "", url);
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
  go(`?${query}`, { replace: isRefinement });
  openedByReader.clear();
  arrive();
}

function onClick(event) {
  const details = event.target.closest("summary")?.parentElement;
  if (details) openedByReader.set(details.id, !details.open);
  const link = event.target.closest('a[href^="?"], a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
  fillForm();
  if (!linkedId()) scrollTo(0, 0);
  arrive();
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
  byId("dismiss").addEventListener("click", () => (byId("missing").hidden = true));
  addEventListener("click", onClick);
  addEventListener("popstate", (event) => {
    fillForm();
    arrive(event.state?.places);
  });
  // For the way back from a runbook or a silence.
  addEventListener("beforeunload", () => history.replaceState({ places: places(), opened: [...openedByReader] }, ""));
  for (const [id, open] of history.state?.opened ?? []) openedByReader.set(id, open);
  fillForm();
  arrive(history.state?.places);
}
