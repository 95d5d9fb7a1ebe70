"use strict";
// Frames are put together from a scenario's tiles, pixel for pixel as the encoders saw them.

const DIRECTIONS = ["right", "down", "left", "up"];

function decoded(base64) {
  return new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);
}

function inflated(base64, format) {
  return new Response(decoded(base64).stream().pipeThrough(new DecompressionStream(format)));
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

class Atlas {
  static async load(record) {
    const atlas = Object.assign(new Atlas(), record);
    atlas.tiles = await createImageBitmap(decoded(record.tiles));
    atlas.maps = new Uint16Array(await inflated(record.maps, "deflate").arrayBuffer());
    atlas.states = record.states.split(" ").map((id, index) => {
      const [layout, pose] = id.split(":");
      const [column, row, direction] = pose.split(",").map(Number);
      return { id, index, layout, column, row, direction, label: record.classes[record.labels[index]] };
    });
    return atlas;
  }

  ofClass(label) {
    return this.states.filter((state) => state.label === label);
  }

  figure(state, caption = state.label) {
    const side = this.tiles.width, cells = this.width * this.height;
    const canvas = Object.assign(element("canvas"), { width: side * this.width, height: side * this.height });
    const context = canvas.getContext("2d");
    this.maps.subarray(state.index * cells, (state.index + 1) * cells).forEach((tile, at) => {
      const x = side * (at % this.width), y = side * Math.floor(at / this.width);
      context.drawImage(this.tiles, 0, tile * side, side, side, x, y, side, side);
    });
    canvas.dataset.state = state.id;
    canvas.title = canvas.ariaLabel = described(state);
    canvas.role = "img";
    return element("figure", canvas, element("figcaption", caption.replaceAll("_", " ")));
  }
}

function described({ label, layout, column, row, direction }) {
  return `${label}: layout ${layout}, column ${column}, row ${row}, facing ${DIRECTIONS[direction]}`;
}
