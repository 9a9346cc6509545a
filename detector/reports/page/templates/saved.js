// A saved page holds everything, and hides what the filters leave out. The rules are those of filters.py and view.py.

const INCIDENTS_A_PAGE = 50;
const cards = [...document.querySelectorAll(".incident")];
const headline = document.querySelector("h1");
const wholeHeadline = headline.textContent;

const FILTERS = ["q", "namespace", "cluster", "severity", "state", "incident"];

function readFilters(query) {
  const valueOf = (name) => (query.get(name) ?? "").trim();
  const isAny = (name) => name !== "q" && ANY.includes(valueOf(name));
  const filters = Object.fromEntries(FILTERS.map((name) => [name, isAny(name) ? "" : valueOf(name)]));
  const words = filters.q.toLowerCase().split(/\s+/);
  const finds = ({ text }) => words.every((word) => text.includes(word));
  const allows = (name, data) => !filters[name] || filters[name] === data[name];
  const admitsPart = (data) => finds(data) && (!data.namespace || allows("namespace", data));
  return {
    ...filters,
    any: FILTERS.some((name) => filters[name]),
    admitsAlert: (alert) => admitsPart(alert.dataset),
    admitsBackground({ dataset }) {
      if (filters.incident || filters.severity || filters.state) return false;
      return allows("cluster", dataset) && admitsPart(dataset);
    },
    admits(card) {
      const data = card.dataset;
      if (filters.incident && !data.ids.split(" ").includes(filters.incident)) return false;
      if (filters.namespace && !data.namespaces.split(" ").includes(filters.namespace)) return false;
      if (!["cluster", "severity", "state"].every((name) => allows(name, data))) return false;
      return finds(data) || [...card.querySelectorAll(".alert")].some(this.admitsAlert);
    },
  };
}

function headlineOf(matching) {
  const count = (state) => matching.filter((card) => card.dataset.state === state).length;
  const critical = matching.filter((card) => card.matches(".firing.critical")).length;
  const parts = ["firing", "pending", "resolved"].filter(count).map((state) => `${count(state)} ${state}`);
  if (critical) parts[0] += ` (${critical} critical)`;
  if (count("hint") && !parts.length) parts.push(count("hint") === 1 ? "1 hint" : `${count("hint")} hints`);
  return parts.length ? `Matching: ${parts.join(", ")}` : "No incident matches";
}

function turnToPage(matching) {
  const query = new URLSearchParams(location.search);
  const pages = Math.max(1, Math.ceil(matching.length / INCIDENTS_A_PAGE));
  const page = Math.min(Math.max(parseInt(query.get("page")) || 1, 1), pages);
  byId("pages").hidden = pages === 1;
  byId("page-number").textContent = `Page ${page} of ${pages}`;
  for (const [id, target] of [["previous", page - 1], ["following", page + 1]]) {
    query.set("page", target);
    byId(id).setAttribute("href", `?${query}`);
    byId(id).hidden = target < 1 || target > pages;
  }
  return matching.slice((page - 1) * INCIDENTS_A_PAGE, page * INCIDENTS_A_PAGE);
}

function narrowAlerts(card, filters) {
  const alerts = [...card.querySelectorAll(".alert")];
  const matching = new Set(alerts.filter(filters.admitsAlert));
  const isNarrowed = matching.size > 0 && matching.size < alerts.length;
  for (const alert of alerts) alert.hidden = isNarrowed && !matching.has(alert);
  card.querySelector(".matching").textContent = isNarrowed ? `${matching.size} of ` : "";
  if (isNarrowed || filters.incident || filters.q) card.querySelector(".alerts").open = true;
}

function sayWhyNoneMatches(filters) {
  const matchesNothing = (name) => {
    const alone = readFilters(new URLSearchParams({ [name]: filters[name] }));
    return !cards.some((card) => alone.admits(card));
  };
  const fruitless = FILTERS.filter((name) => filters[name] && matchesNothing(name));
  for (const reason of document.querySelectorAll("[data-reason]")) {
    const name = reason.dataset.reason;
    reason.hidden = name === "together" ? fruitless.length > 0 : !fruitless.includes(name);
    reason.querySelector("b")?.replaceChildren(filters[name]);
  }
}

function showChosen(filters) {
  for (const chip of document.querySelectorAll("[data-filter]")) {
    const name = chip.dataset.filter;
    const others = new URLSearchParams(FILTERS.filter((each) => each !== name && filters[each]).map((each) => [each, filters[each]]));
    chip.hidden = !filters[name];
    chip.querySelector("b").textContent = filters[name];
    chip.setAttribute("href", `?${others}`);
  }
}

// Each runbook is here once, and takes the names of whichever alert's link was followed to it.
function fillRunbook(link) {
  const runbook = byId(link.hash.slice(1));
  const names = new Map(Object.entries(JSON.parse(link.dataset.names)));
  for (const slot of runbook.querySelectorAll("[data-slot]")) {
    slot.textContent = names.get(slot.dataset.slot) ?? slot.dataset.blank;
    slot.classList.toggle("blank", slot.localName === "var" && !names.has(slot.dataset.slot));
  }
  const card = link.closest(".incident");
  const back = runbook.querySelector(".back");
  back.textContent = `Back to the incident: ${card.querySelector(".title").textContent}`;
  back.setAttribute("href", `#${card.id}`);
  back.hidden = false;
}

function show() {
  const filters = readFilters(new URLSearchParams(location.search));
  const matching = cards.filter((card) => filters.admits(card));
  const shown = new Set(turnToPage(matching));
  if (cards.includes(linkedElement())) shown.add(linkedElement());
  for (const card of cards) {
    card.hidden = byId(`${card.id}-lanes`).hidden = !shown.has(card);
    if (card.hidden) continue;
    if (shown.size <= 3) card.open = true;
    narrowAlerts(card, filters);
  }
  for (const heading of document.querySelectorAll("#incidents > h2")) {
    heading.hidden = ![...shown].some((card) => heading.id === `${card.dataset.state}-heading`);
  }
  const background = [...document.querySelectorAll("#background .lane")];
  for (const lane of background) lane.hidden = !filters.admitsBackground(lane);
  if (background.length) byId("background").hidden = background.every((lane) => lane.hidden);
  document.body.classList.toggle("alone", Boolean(filters.incident) && shown.size === 1);
  headline.textContent = filters.any ? headlineOf(matching) : wholeHeadline;
  byId("narrowed").hidden = !filters.any;
  byId("matching").textContent = matching.length;
  showChosen(filters);
  byId("no-match").hidden = !filters.any || matching.length > 0;
  if (!byId("no-match").hidden) sayWhyNoneMatches(filters);
  return true;
}

addEventListener("click", (event) => {
  if (event.target.matches('a[href^="#"][data-names]')) fillRunbook(event.target);
});
startNavigation();
