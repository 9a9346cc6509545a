"use strict";
// The page is complete without this. It adds the filter, opens what a link names, and refreshes a served page.

const REFRESH_MS = 10000;
const choice = document.getElementById("namespace");
const byId = (id) => document.getElementById(id);

function filter() {
  const wanted = choice.value;
  for (const row of document.querySelectorAll("[data-namespaces]")) {
    const names = row.dataset.namespaces;
    // Nodes and operators are in no namespace, but may be why one is in trouble.
    const isContext = !names && "context" in row.dataset;
    row.hidden = Boolean(wanted) && !isContext && !names.split(" ").includes(wanted);
  }
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector(":scope > [data-namespaces]:not([hidden])");
  }
  byId("none").hidden = !wanted || Boolean(document.querySelector(".incident:not([hidden])"));
}

function reveal() {
  const id = location.hash.slice(1);
  const target = id && byId(id);
  byId("missing").hidden = !id || Boolean(target);
  if (!target) return;
  if (target.hidden) {
    choice.value = "";
    filter();
  }
  target.open = true;
  target.scrollIntoView();
}

function adopt(page) {
  for (const details of page.querySelectorAll("details")) {
    details.open = byId(details.id)?.open ?? details.open;
  }
  // Options are only added, so that the choice outlasts its last incident.
  const offered = new Set([...choice.options].map((option) => option.value));
  choice.append(...[...page.getElementById("namespace").options].filter((option) => !offered.has(option.value)));
  const top = scrollY;
  document.title = page.title;
  byId("standing").replaceWith(page.getElementById("standing"));
  document.querySelector("main").replaceWith(page.querySelector("main"));
  filter();
  scrollTo(scrollX, top);
  if (byId(location.hash.slice(1))) byId("missing").hidden = true;
}

async function refresh() {
  try {
    // A refresh would take away text that someone is about to copy.
    if (!document.hidden && getSelection().isCollapsed) {
      const response = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(3 * REFRESH_MS) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!response.ok || !page.getElementById("standing")) throw new Error("not the incidents page");
      adopt(page);
      byId("stale").hidden = true;
    }
  } catch {
    byId("stale").hidden = false;
  }
  setTimeout(refresh, REFRESH_MS);
}

choice.parentElement.hidden = false;
choice.addEventListener("change", filter);
addEventListener("hashchange", reveal);
filter();
reveal();
if ("live" in document.documentElement.dataset) setTimeout(refresh, REFRESH_MS);
