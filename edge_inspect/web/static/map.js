// Draws a stretch of the roll. A canvas, since there can be tens of thousands of defects.

import { $ } from "./common.js";

const MARGIN = 6;
const AXIS = 22;
const CROWD = 300;

const canvas = $("#map");

// From a place on the roll to one on the canvas, and back.
export function projection({ from, to }, roll) {
  const [width, height] = [canvas.clientWidth - 2 * MARGIN, canvas.clientHeight - AXIS - MARGIN];
  const [along, across] = [width / (to - from), height / roll.across];
  return {
    width, height, along, across,
    x: (place) => MARGIN + (place - from) * along,
    y: (place) => MARGIN + place * across,
    placeAt: (x) => from + (x - MARGIN) / along,
  };
}

export function drawMap(stretch, roll, defects, viewAt) {
  const { width, height, along, across, x, y } = projection(stretch, roll);
  const [pen, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
  const colours = Object.fromEntries(
    ["spot", "warp", "weft", "area", "gap", "cloth", "soft", "ink"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
  );
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);

  pen.fillStyle = colours.cloth;
  pen.fillRect(MARGIN, MARGIN, width, height);
  pen.fillStyle = colours.gap;
  for (const [start, end] of roll.gaps) pen.fillRect(x(start), MARGIN, Math.max((end - start) * along, 1.5), height);
  const least = defects.length > CROWD ? 2 : 7;
  for (const defect of defects) {
    const [long, wide] = [Math.max(defect.length * along, least), Math.max(defect.width * across, least)];
    pen.fillStyle = pen.strokeStyle = colours[defect.kind];
    pen[defect.graded ? "fillRect" : "strokeRect"](x(defect.along) - long / 2, y(defect.across) - wide / 2, long, wide);
  }
  pen.fillStyle = colours.ink;
  pen.fillRect(x(viewAt) - 1, 0, 2, height + MARGIN);

  // The axis counts metres, or pixels without a scale.
  const unit = roll.mm_per_px ? 1000 : 1;
  const rough = (stretch.to - stretch.from) / unit / Math.max(width / 80, 1);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  Object.assign(pen, { fillStyle: colours.soft, font: `12px ${style.fontFamily}` });
  for (let i = Math.ceil((stretch.from - roll.start) / unit / step); roll.start + i * step * unit <= stretch.to; i++) {
    const [left, text] = [x(roll.start + i * step * unit), `${+(i * step).toPrecision(7)} ${roll.mm_per_px ? "m" : "px"}`];
    const room = pen.measureText(text).width;
    pen.fillRect(left, MARGIN + height, 1, 5);
    pen.fillText(text, Math.min(Math.max(left - room / 2, 0), canvas.clientWidth - room), canvas.clientHeight - 4);
  }
}
