"use strict";

const SVG = "http://www.w3.org/2000/svg";
const AXIS_HEIGHTS = { timeline: 48, load: 24 };

// Covers the part of a picture that lies in the future, and marks the present with a line.
function addCover(picture) {
  const box = picture.viewBox.baseVal;
  const height = box.height - AXIS_HEIGHTS[picture.classList[0]];
  const cover = document.createElementNS(SVG, "g");
  for (const [name, width] of [["future", box.width], ["now", 2]]) {
    const rect = document.createElementNS(SVG, "rect");
    rect.setAttribute("class", name);
    rect.setAttribute("width", width);
    rect.setAttribute("height", height);
    cover.append(rect);
  }
  picture.insertBefore(cover, picture.querySelector(".always"));
  return cover;
}

function showSide(side, [figures, caption]) {
  side.querySelectorAll(".number").forEach((cell, place) => {
    const [value, label, alarming] = figures[place];
    cell.children[0].textContent = value;
    cell.children[1].textContent = label;
    cell.classList.toggle("bad", alarming);
  });
  side.querySelector(".told").textContent = caption;
}

function setUp(section) {
  const replay = JSON.parse(section.querySelector("script").textContent);
  const last = replay.frames.length - 1;
  const covers = [...section.querySelectorAll("svg.timeline, svg.load")].map(addCover);
  const button = section.querySelector("button");
  const slider = section.querySelector("input");
  let position = last;
  let playing = false;
  let previousMs = 0;

  function show() {
    const frame = replay.frames[Math.floor(position)];
    const x = replay.xs[0] + ((replay.xs[1] - replay.xs[0]) * position) / last;
    for (const cover of covers) {
      cover.setAttribute("transform", `translate(${x} 0)`);
      cover.style.display = position < last ? "" : "none";
    }
    section.querySelector(".headline").textContent = frame.headline;
    section.querySelector(".clock").textContent = frame.clock;
    section.querySelectorAll(".side").forEach((side, place) => showSide(side, frame.sides[place]));
    slider.value = position;
    slider.setAttribute("aria-valuetext", frame.clock);
    button.textContent = playing ? "Pause" : position < last ? "Play" : "Replay";
  }

  function advance(nowMs) {
    if (!playing) return;
    const elapsedMs = Math.min(Math.max(nowMs - previousMs, 0), 250);
    previousMs = nowMs;
    position = Math.min(last, position + (last * elapsedMs) / replay.durationMs);
    playing = position < last;
    show();
    requestAnimationFrame(advance);
  }

  button.addEventListener("click", () => {
    playing = !playing;
    if (playing) {
      position = position < last ? position : 0;
      previousMs = performance.now();
      requestAnimationFrame(advance);
    }
    show();
  });
  slider.addEventListener("input", () => {
    playing = false;
    position = Number(slider.value);
    show();
  });
  section.querySelector(".controls").hidden = false;
  show();
}

document.querySelectorAll(".replay").forEach(setUp);
