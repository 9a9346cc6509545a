// The reader's place: what is on the screen, and what has the keyboard's focus. It is kept through a refresh and Back.

const byId = (id) => document.getElementById(id);
const BLOCKS = "#incidents > *, #timeline > *, #no-match, details.runbook";
const PARTS = "summary, dd, .alert, h3, .lane:not(.axis), .command";
const FOCUS_WEIGHT = 3; // of two cards that share the screen, the one in use stays put unless it has almost left

function heightInView(element) {
  if (element.closest("details:not([open]) > :not(summary)")) return 0; // it has a box, though it is not drawn
  const box = element.getBoundingClientRect();
  return Math.max(0, Math.min(box.bottom, innerHeight) - Math.max(box.top, 0));
}

function isInView(element) {
  return heightInView(element) > 0;
}

// How to find an element again, also in a page that has been loaded anew.
function addressOf(element) {
  const holder = element.closest("[id]");
  if (!holder || holder === element) return { id: element.id };
  const selector = [element.localName, ...[...element.classList].slice(0, 1)].join(".");
  return { id: holder.id, selector, index: [...holder.querySelectorAll(selector)].indexOf(element) };
}

// The id of a merged incident is on an element inside the card that took it in.
function elementWithId(id) {
  const element = byId(id);
  return element?.matches(".merged") ? element.closest(".incident") : element;
}

function elementAt({ id, selector, index }) {
  const holder = elementWithId(id);
  const element = selector ? holder?.querySelectorAll(selector)[index] : holder;
  return element && isDrawn(element) ? element : null;
}

function isDrawn(element) {
  return !element.closest("details:not([open]) > :not(summary)") && element.getClientRects().length > 0;
}

// Each part of the page that is on the screen: where it is, and how much of the screen it fills.
function places() {
  const blocks = [...document.querySelectorAll(BLOCKS)].filter((block) => !block.matches(".axis") && isInView(block));
  return blocks.flatMap((block) => {
    const parts = block.querySelector(PARTS) ? [...block.querySelectorAll(PARTS)] : [block];
    const weight = block.contains(document.activeElement) ? FOCUS_WEIGHT : 1;
    return parts.filter(isInView).map((part) => ({
      ...addressOf(part),
      top: part.getBoundingClientRect().top,
      weight: weight * heightInView(part),
    }));
  });
}

// Scrolls by as much as puts the most of the screen back where it was. Says whether any of it was found.
function returnTo(earlier) {
  const shifts = [];
  for (const place of earlier) {
    const element = elementAt(place);
    if (element) shifts.push({ by: element.getBoundingClientRect().top - place.top, weight: place.weight });
  }
  if (!shifts.length) return false;
  const support = ({ by }) => shifts.reduce((sum, each) => sum + (Math.abs(each.by - by) < 1 ? each.weight : 0), 0);
  const best = shifts.reduce((best, each) => (support(each) > support(best) ? each : best));
  // A page that has become shorter could not be scrolled that far.
  const top = scrollY + best.by;
  document.body.style.minHeight = top > 0 ? `${Math.ceil(top + innerHeight)}px` : "";
  scrollTo(scrollX, top);
  return true;
}

// Gives the focus to a card's summary, a section's heading, or else the element itself.
function focusOn(element) {
  element.querySelector(":scope > summary, :scope > [tabindex]")?.focus({ preventScroll: true });
  if (!element.contains(document.activeElement)) element.focus({ preventScroll: true });
}

function isFocusLost() {
  return document.activeElement === document.body || !isDrawn(document.activeElement);
}
