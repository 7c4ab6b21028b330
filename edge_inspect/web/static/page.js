// Follows the station's state, and hands it to each part of the page.

import { showBanner, showOffline } from "./banner.js";
import { showControls } from "./camera.js";
import { $, get, repeat, report, request } from "./common.js";
import { listFabrics, showFabric } from "./fabrics.js";
import "./live.js";
import { listRolls } from "./reports.js";
import { showRoll } from "./roll.js";
import { showScale } from "./scale.js";

const STATE_MS = 400;
const TABS = { roll: null, fabric: listFabrics, "set-up": null, reports: listRolls };

function showTab() {
  const name = Object.keys(TABS).find((tab) => location.hash === `#${tab}`) ?? "roll";
  document.body.dataset.showing = name;
  for (const tab of document.querySelectorAll("[data-tab]")) tab.hidden = tab.dataset.tab !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  scrollTo(0, 0);
  if (TABS[name]) report(TABS[name]());
}

async function followState() {
  const state = await get("/api/state").catch(() => null);
  document.body.classList.toggle("offline", !state);
  if (!state) return showOffline();
  $("#passing").hidden = !state.passing;
  for (const show of [showBanner, showControls, showFabric, showRoll, showScale]) show(state);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-closes]")) target.closest("dialog").close();
  if (!target.dataset.opens) return;
  const dialog = document.getElementById(target.dataset.opens);
  dialog.querySelector("form").reset();
  dialog.showModal();
});
// What a phone knew before it slept says nothing about the cloth now.
document.addEventListener("visibilitychange", () => showOffline("Connecting…", ""));
$("#log-out")?.addEventListener("click", () => report(request("/logout", { method: "POST" }).then(() => location.reload())));
addEventListener("hashchange", showTab);
showTab();
repeat(followState, STATE_MS);
