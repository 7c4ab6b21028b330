// The rolls of the log, each with its report to download.

import { $, distance, element, get, report } from "./common.js";

const FORMS = { html: "Report", csv: "CSV", json: "JSON" };

function row(roll) {
  const began = roll.began.slice(0, 16).replace("T", " ") + roll.began.slice(25);
  const facts = [roll.ended ? began : `running since ${began}`, distance(roll.end - roll.start, roll.mm_per_px), roll.fabric];
  const link = ([form, text]) =>
    element("a", { className: `button ${form === "html" ? "primary" : ""}`, href: `/api/rolls/${roll.id}/report.${form}`, download: "" }, text);
  const name = element("span", { className: "name" }, element("b", {}, roll.name), element("small", {}, facts.filter(Boolean).join(" · ")));
  return element("li", {}, name, ...Object.entries(FORMS).map(link));
}

export async function listRolls(before = "") {
  const { rolls, more } = await get(`/api/rolls?before=${before}`);
  $("#rolls")[before ? "append" : "replaceChildren"](...rolls.map(row));
  Object.assign($("#more-rolls"), { hidden: !more, onclick: () => report(listRolls(rolls.at(-1).number)) });
}
