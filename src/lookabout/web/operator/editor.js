// One item: its facts, its pictures, and where it is.

import { element } from "../dom.js";
import { showUpload, upload } from "./adding.js";
import { ask, call, get } from "./api.js";
import { list, refreshAll, refreshItem, removeItem, removePhoto, revert } from "./changes.js";
import { collection, refreshCollection } from "./collection.js";
import { takeChoices, takeDrops } from "./drops.js";
import { FactsForm } from "./facts.js";
import { act, notify, showProblem } from "./notice.js";
import * as parts from "./parts.js";
import { Placing } from "./placing.js";

const { button, count, field, hint, nameOf, row, section, smallButton, thumbnail } = parts;
const MOST_MATCHES = 6;

// There is none for an item of which only the first pictures are known.
function undoing({ id, photos, photo_count: total }, changed, redraw = () => refreshItem(id)) {
  if (total > photos.length) return null;
  return async () => {
    await revert(photos, changed);
    await redraw();
    notify("It is as it was.");
  };
}

export default class Editor {
  #item;
  #heading = element("h2");
  #pictures = element("ul", { className: "grid" });
  #note = hint();
  #added = element("div", { className: "outcome" });
  #facts = new FactsForm(() => this.save());
  #placing = new Placing(() => this.refresh());

  constructor(parent, photoId) {
    Object.assign(this, { parent, photoId });
  }

  async show() {
    this.#item = await get(`items/${this.photoId}`);
    const remove = async () => {
      this.#facts.show(this.#item);
      if (await removeItem(this.#item)) location.hash = "#items";
    };
    this.parent.replaceChildren(
      element(
        "div",
        {},
        element("a", { href: "#items", className: "back" }, "← All items"),
        this.#heading,
      ),
      element("div", { className: "columns" }, this.#facts.element, this.#picturesSection()),
      this.#placing.element,
      this.#mergeSection(),
      row(button("Move this item to the bin", remove)),
    );
    this.#facts.show(this.#item);
    this.#draw();
    await this.#placing.show(this.#item);
  }

  // What has been typed and not yet saved stays.
  async refresh() {
    const { id } = this.#item;
    this.#item = await get(`items/${this.photoId}`);
    await refreshCollection();
    list.update(id, this.#item);
    if (!this.hasUnsavedWork) this.#facts.show(this.#item);
    this.#placing.update(this.#item);
    this.#draw();
  }

  get hasUnsavedWork() {
    return Boolean(this.#facts.changes());
  }

  leave() {
    this.#placing.remove();
  }

  // Gives whether it went well.
  save() {
    return act("Saving…", async () => {
      const [json, markSaved, before] = [this.#facts.changes(), this.#facts.sending(), this.#item];
      if (!json) return notify("Nothing has changed.");
      const saved = await ask("PATCH", `items/${before.id}`, { json });
      markSaved();
      await this.refresh();
      const hasNamesake = saved.label !== before.label && saved.label && saved.title && !json.label;
      const note = hasNamesake
        ? " Another item has this title. If they are one, merge them below."
        : "";
      notify(`Saved “${nameOf(saved.photos[0])}”.${note}`, { undo: undoing(before, json) });
    });
  }

  #draw() {
    const { photos, photo_count: total } = this.#item;
    this.#heading.textContent = nameOf(photos[0]);
    this.#pictures.replaceChildren(...photos.map((photo) => this.#picture(photo)));
    this.#note.textContent =
      total > photos.length ? `The first ${photos.length} of ${count(total, "picture")}.` : "";
  }

  #picture(photo) {
    const item = this.#item;
    // The page goes on with the pictures that stay.
    const without = (doing, step) => () =>
      act(doing, async () => {
        await step();
        this.photoId = item.photos.find((other) => other !== photo).id;
        history.replaceState(null, "", `#item/${this.photoId}`);
        await this.refresh();
      });
    const separate = async () => {
      const label = `${nameOf(photo)} (picture ${photo.id})`;
      await call("PATCH", `photos/${photo.id}`, { json: { label } });
      await list.reload();
      notify(`${photo.name} is now an item by itself.`);
    };
    const buttons = row(
      smallButton(
        "Remove",
        photo.name,
        without("Removing…", () => removePhoto(photo, item)),
      ),
      smallButton("Separate", photo.name, without("Separating…", separate)),
    );
    return element(
      "li",
      {},
      thumbnail(photo),
      hint(photo.name),
      item.photo_count > 1 ? buttons : "",
    );
  }

  #picturesSection() {
    const add = (files) =>
      act("", async () => {
        const job = await upload(await files, { item: this.#item.id });
        await this.refresh();
        showUpload(job, this.#added);
      });
    const input = element("input", { type: "file", multiple: true });
    const zone = section(
      "Pictures",
      this.#pictures,
      this.#note,
      row(element("label", { className: "button" }, "Add pictures of this item", input)),
      hint("Or drop them here. For anything that is not flat, add a picture of each side."),
      this.#added,
    );
    zone.classList.add("drop");
    takeChoices(input, add);
    for (const area of [zone, this.parent]) takeDrops(area, add);
    return zone;
  }

  #mergeSection() {
    const search = element("input", { type: "search" });
    const matches = element("ul", { className: "grid" });
    const merge = (other) =>
      act("Merging…", async () => {
        const before = this.#item;
        this.#facts.show(before); // What was typed must not be saved onto the other item.
        await call("POST", `items/${before.id}/merge/${other.id}`);
        await refreshAll();
        const extra = Object.assign({}, ...[other, ...before.photos].map((one) => one.extra));
        const where = collection.frame === "plan" ? { x: 0, y: 0, floor: 0 } : { lat: 0, lon: 0 };
        const undo = undoing(before, { ...where, category: 0, extra }, refreshAll);
        notify(`These pictures now belong to “${nameOf(other.photos[0])}”.`, { undo });
      });
    const match = (other) => {
      const name = nameOf(other.photos[0]);
      const choose = smallButton("Merge into this", name, () => merge(other));
      return element("li", {}, thumbnail(other.photos[0]), element("strong", {}, name), choose);
    };
    search.oninput = async () => {
      const text = search.value;
      const { items = [] } = (await get("items", { text }).catch(showProblem)) ?? {};
      const others = items.filter(({ id, photos }) => id !== this.#item.id && photos[0].label);
      if (text === search.value)
        matches.replaceChildren(...others.slice(0, MOST_MATCHES).map(match));
    };
    return element(
      "details",
      {},
      element("summary", {}, "It is the same thing as another item"),
      element(
        "div",
        { className: "stack" },
        hint("Its pictures join the other item, whose title and facts replace these."),
        field("Find the other item", search),
        matches,
      ),
    );
  }
}
