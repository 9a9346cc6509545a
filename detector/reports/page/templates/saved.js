// A saved page holds everything, and hides what the filters leave out. The rules are those of filters.py and view.py.

const INCIDENTS_A_PAGE = 50;
const cards = [...document.querySelectorAll(".incident")];
const headline = document.querySelector("h1");
const wholeHeadline = headline.textContent;

function readFilters() {
  const query = new URLSearchParams(location.search);
  const names = ["q", "namespace", "cluster", "severity", "state", "incident"];
  const filters = Object.fromEntries(names.map((name) => [name, (query.get(name) ?? "").trim()]));
  const words = filters.q.toLowerCase().split(/\s+/);
  const finds = ({ text }) => words.every((word) => text.includes(word));
  const allows = (name, data) => !filters[name] || filters[name] === data[name];
  const admitsPart = (data) => finds(data) && (!data.namespace || allows("namespace", data));
  return {
    ...filters,
    any: names.some((name) => filters[name]),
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

function show() {
  const filters = readFilters();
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
  return true;
}

startNavigation();
