// The items as cards. A change alters only its own card, so the list keeps its place.

import { $, element } from "../dom.js";
import { get } from "./api.js";
import { collection } from "./collection.js";
import { showProblem } from "./notice.js";
import { count, itemLink, nameOf, smallButton, thumbnail } from "./parts.js";

const TYPING_PAUSE_MS = 120;

export class ItemList {
  #cards = new Map();
  #before = 0;
  #round = 0;
  #timer;

  constructor(onRemove) {
    this.onRemove = onRemove;
    $("more").onclick = () => this.#load(this.#before).catch(showProblem);
    $("filter").oninput = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.reload().catch(showProblem), TYPING_PAUSE_MS);
    };
  }

  reload() {
    return this.#load(0);
  }

  // `item` is what has become of the one that had `id`, and null if it is gone.
  update(id, item) {
    // An item goes by its first picture. If that has left it, `id` may now be another item's.
    const key = this.has(item?.id) ? item.id : id;
    const old = this.#cards.get(key);
    if (!old) return;
    if (item) {
      this.#cards.delete(key);
      old.replaceWith(this.#card(item));
    } else old.hidden = true; // It keeps its place for an undo.
    this.#sayIfEmpty();
  }

  has(id) {
    return this.#cards.has(id);
  }

  async #load(before) {
    const round = ++this.#round;
    const page = await get("items", { text: $("filter").value, before });
    if (round !== this.#round) return; // The search has changed since.
    if (!before) {
      this.#cards.clear();
      $("photos").replaceChildren();
    }
    $("photos").append(...page.items.map((item) => this.#card(item)));
    this.#before = page.before;
    $("more").hidden = !page.before;
    this.#sayIfEmpty();
  }

  #sayIfEmpty() {
    const wanted = $("filter").value.trim();
    const words = collection.photos
      ? `Nothing matches “${wanted}”.`
      : "There is nothing here yet. Add your first photos above.";
    const isEmpty = !this.#before && !$("photos").querySelector("li:not([hidden])");
    $("none").textContent = isEmpty ? words : "";
  }

  #card(item) {
    const [first] = item.photos;
    const name = nameOf(first);
    const note = item.photo_count > 1 ? count(item.photo_count, "picture") : first.name;
    const card = element(
      "li",
      {},
      itemLink(
        item.id,
        thumbnail(first),
        element("strong", {}, name),
        element("span", { className: "quiet" }, note === name ? "No title" : note),
      ),
      smallButton("Remove", name, () => this.onRemove(item)),
    );
    this.#cards.set(item.id, card);
    return card;
  }
}
