// A served page asks the detector for itself again, and changes only what differs, so focus and place are kept.

const REFRESH_MS = 10_000;
const ANSWER_MS = 8_000;
const REDRAW_MS = 300_000; // even with no news, the timeline's bars grow
const SILENCE_MS = 60_000; // a watcher speaks every few seconds

let shownQuery = location.search;
let drawnAt = Date.now();
let heard = { asOf: byId("standing").dataset.asOf, at: Date.now() };
let latestRequest = 0;
let isNavigating = false;
let isHeld = false; // there is news, but showing it would take away text that someone is about to copy
let isOrderHeld = false; // what is on the screen has kept an order that is out of date
let timer;
const knownCriticals = new Set();

function morph(old, fresh, keepOpen) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" && keepOpen) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const keyOf = (node) => node.id || `${node.nodeName} ${node.getAttribute?.("class") ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const children = [...fresh.childNodes].map((node) => {
    const twin = spare.get(keyOf(node))?.shift();
    if (twin) morph(twin, node, keepOpen);
    return twin ?? node;
  });
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  children.forEach((node, index) => {
    if (old.childNodes[index] !== node) old.insertBefore(node, old.childNodes[index] ?? null);
  });
}

function adopt(page, { keepOpen }) {
  const focused = document.activeElement;
  const card = focused.closest(".incident");
  document.title = page.title;
  for (const id of ["standing", "main"]) morph(byId(id), page.getElementById(id), keepOpen);
  for (const select of form.querySelectorAll("select")) {
    const fresh = page.getElementById(select.id);
    if (select.textContent === fresh.textContent) continue;
    const chosen = fresh.value;
    select.replaceChildren(...fresh.childNodes);
    select.value = chosen;
  }
  // An element loses the focus when it is moved. One that has gone hands it to its card.
  const heir = focused.isConnected ? focused : elementWithId(card?.id);
  if (heir && heir !== document.body) focusOn(heir);
  drawnAt = Date.now();
}

// As `wording.span` has it.
function span(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60]]) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)}${unit}`;
  }
  return `${Math.max(0, Math.floor(seconds))}s`;
}

// When nothing but the time has changed, the time is all that the detector sends.
function advanceClock(asOf) {
  const passed = asOf - byId("standing").dataset.asOf;
  for (const age of document.querySelectorAll("[data-age]")) age.textContent = span(Number(age.dataset.age) + passed);
  if (byId("as-of")) byId("as-of").textContent = new Date(asOf * 1000).toISOString().slice(0, 19).replace("T", " ");
}

// The page for the present URL; null as the page if it is still `version`; null if there is no answer to use.
async function ask(keep, version) {
  const request = ++latestRequest;
  const query = new URLSearchParams(location.search);
  for (const id of new Set(keep)) query.append("keep", id);
  try {
    const headers = version ? { "If-None-Match": `W/"${version}"` } : {};
    const response = await fetch(`?${query}`, { headers, cache: "no-store", signal: AbortSignal.timeout(ANSWER_MS) });
    const page = response.status === 304 ? null : new DOMParser().parseFromString(await response.text(), "text/html");
    if (page && !page.getElementById("standing")) throw new Error("an error, or a proxy's login page");
    if (request !== latestRequest) return null;
    const asOf = response.headers.get("Detector-As-Of");
    if (asOf !== heard.asOf) heard = { asOf, at: Date.now() };
    byId("silent").hidden = Date.now() - heard.at < SILENCE_MS;
    byId("stale").hidden = true;
    return { page, asOf: Number(asOf) };
  } catch {
    if (request === latestRequest) byId("stale").hidden = false;
    return null;
  }
}

async function show() {
  byId("news").hidden = true;
  const isLinkedShown = !linkedId() || linkedElement();
  if (location.search === shownQuery && isLinkedShown && !isNavigating) return true;
  isNavigating = true;
  const request = latestRequest + 1;
  const answer = await ask(linkedId() ? [linkedId()] : []);
  if (request === latestRequest) isNavigating = false;
  if (!answer) return false;
  adopt(answer.page, { keepOpen: false });
  shownQuery = location.search;
  isOrderHeld = false;
  byId("unsorted").hidden = true;
  takeNewCriticals();
  return true;
}

// At the very top, with no card in use, the page is being watched and not read: news should come into view.
function isBeingRead() {
  const isInUse = (card) => card.matches(".linked, :focus-within") || openedByReader.get(card.id);
  return scrollY > 0 || [...document.querySelectorAll(".incident")].some((card) => isInUse(card) && isInView(card));
}

// The incidents that must not leave the page under the reader, whatever becomes of them.
function beingRead() {
  const onScreen = isBeingRead() ? [...document.querySelectorAll(".incident, .lanes")].filter(isInView) : [];
  const ids = onScreen.map((block) => block.dataset.incident ?? block.id);
  return [linkedId(), document.activeElement.closest(".incident")?.id, ...ids].filter(Boolean);
}

// Rearranges one list of a fresh page, so that what is on the screen stays together and in its order. Scrolling could
// keep only one of two cards in place, if they parted. Says whether that has changed anything.
function holdOrder(page, id) {
  const list = page.getElementById(id);
  const sorted = [...list.children];
  const twinOf = (block) => page.getElementById(block.id);
  const onScreen = [...byId(id).children].filter((block) => !block.matches(".axis") && isInView(block) && twinOf(block));
  const isIncident = (block) => block.matches(".incident, [data-incident]");
  if (onScreen.filter(isIncident).length < 2) return false;
  // They gather at a heading, which cannot move, or else at one that is still under the same heading.
  const pivot =
    onScreen.find((block) => !isIncident(block)) ??
    onScreen.find((block) => block.dataset.state === twinOf(block).dataset.state) ??
    onScreen[0];
  const twins = onScreen.map(twinOf);
  twinOf(pivot).before(...twins.slice(0, onScreen.indexOf(pivot)));
  twinOf(pivot).after(...twins.slice(onScreen.indexOf(pivot) + 1));
  for (const heading of page.querySelectorAll("#incidents > h2")) {
    heading.hidden = !heading.nextElementSibling?.matches(".incident");
  }
  return sorted.some((block, index) => block !== list.children[index]);
}

// The cards that are critical and firing, and were not when last asked.
function takeNewCriticals() {
  const news = [...document.querySelectorAll(".firing.critical")].filter((card) => !knownCriticals.has(card.id));
  for (const card of document.querySelectorAll(".incident:not(.firing.critical)")) knownCriticals.delete(card.id);
  for (const card of news) knownCriticals.add(card.id);
  return news;
}

function announce(cards) {
  if (!cards.length) return;
  const link = byId("news").querySelector("a");
  const others = cards.length > 1 ? ` (and ${cards.length - 1} more)` : "";
  link.textContent = `Now critical: ${cards[0].querySelector(".title").textContent}${others}`;
  link.setAttribute("href", `#${cards[0].id}`);
  byId("news").hidden = false;
}

function redraw(page, { mayHoldOrder }) {
  const before = isBeingRead() ? places() : [];
  const holds = (id) => mayHoldOrder && before.length > 0 && holdOrder(page, id);
  const [isListHeld, isTimelineHeld] = ["incidents", "timeline"].map(holds);
  isOrderHeld = isListHeld || isTimelineHeld;
  byId("unsorted").hidden = !isListHeld;
  adopt(page, { keepOpen: true });
  shownQuery = location.search;
  markLinked();
  if (linkedElement()) byId("missing").hidden = true;
  const criticals = takeNewCriticals();
  for (const card of criticals) {
    card.open = true;
    openedByReader.delete(card.id);
  }
  returnTo(before);
  const announced = elementWithId(byId("news").querySelector("a").hash.slice(1));
  if (!announced?.matches(".firing.critical") || isInView(announced)) byId("news").hidden = true;
  announce(criticals.filter((card) => !isInView(card.firstElementChild)));
}

function hasSelection() {
  const selection = getSelection();
  return !selection.isCollapsed && !form.contains(selection.anchorNode);
}

async function update({ mayHoldOrder = true } = {}) {
  const isCurrent = location.search === shownQuery && !isOrderHeld && Date.now() - drawnAt < REDRAW_MS;
  const answer = await ask(beingRead(), isCurrent && byId("standing").dataset.version);
  if (!answer) return;
  isHeld = Boolean(answer.page) && hasSelection();
  byId("paused").hidden = !isHeld;
  if (isHeld) {
    document.title = answer.page.title;
  } else if (answer.page) {
    redraw(answer.page, { mayHoldOrder });
  } else if (!hasSelection()) {
    advanceClock(answer.asOf);
  }
}

async function refresh() {
  if (!document.hidden && !isNavigating) await update();
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MS);
}

document.addEventListener("visibilitychange", refresh);
document.addEventListener("selectionchange", () => {
  if (!isHeld || hasSelection()) return;
  isHeld = false;
  refresh();
});
byId("resume").addEventListener("click", () => getSelection().removeAllRanges());
byId("sort").addEventListener("click", () => update({ mayHoldOrder: false }));
takeNewCriticals();
timer = setTimeout(refresh, REFRESH_MS);
startNavigation();
