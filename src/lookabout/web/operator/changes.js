// Removing and putting back, from wherever in the page it is asked for.

import { ask, call, get } from "./api.js";
import { refreshCollection } from "./collection.js";
import { run } from "./jobs.js";
import { ItemList } from "./list.js";
import { act, notify } from "./notice.js";
import { count, isSameName, nameOf } from "./parts.js";

const CHANGED_ELSEWHERE = "This item was changed elsewhere, so nothing was removed. Look again.";

export const list = new ItemList(removeItem);

// The section that is open draws itself again when this is dispatched "change".
export const changes = new EventTarget();

export async function refreshAll() {
  await refreshCollection();
  await list.reload();
  changes.dispatchEvent(new Event("change"));
}

// Its card is drawn again where it was. `photoId` is of a picture that it is sure to have.
export async function refreshItem(itemId, photoId = itemId) {
  if (!list.has(itemId)) return refreshAll();
  await refreshCollection();
  list.update(itemId, await get(`items/${photoId}`));
  changes.dispatchEvent(new Event("change"));
}

export function removeItem(item) {
  return act("Removing…", async () => {
    // After a merge in another window, this would take pictures that the curator has not seen.
    const now = await get(`items/${item.id}`);
    if (now.id !== item.id || now.photo_count > item.photo_count) {
      await refreshAll();
      throw new Error(CHANGED_ELSEWHERE);
    }
    const { ids } = await ask("DELETE", `items/${item.id}`);
    await refreshCollection();
    list.update(item.id, null);
    const pictures = ids.length > 1 ? `, with its ${ids.length} pictures` : "";
    notify(`“${nameOf(item.photos[0])}” is in the bin${pictures}.`, {
      undo: () => restore(ids, item.id),
    });
  });
}

export async function removePhoto(photo, item) {
  await call("DELETE", `photos/${photo.id}`);
  notify(`${photo.name} is in the bin.`, { undo: () => restore([photo.id], item.id) });
}

// Gives each of these `photos` what it had for the facts that a change named, as a step to undo.
export async function revert(photos, { extra = {}, ...fields }) {
  const mayRename = "label" in fields || Object.keys(extra).length > 0;
  for (const photo of photos) {
    const had = (name) => Object.entries(photo.extra).find(([own]) => isSameName(own, name));
    const json = {
      ...Object.fromEntries(Object.keys(fields).map((name) => [name, photo[name]])),
      ...(mayRename && { label: photo.own_label }),
      extra: Object.fromEntries(Object.keys(extra).map((name) => had(name) ?? [name, null])),
    };
    await call("PATCH", `photos/${photo.id}`, { json });
  }
}

export async function restore(ids, itemId) {
  const { result } = await run("POST", "bin/restore", { json: { ids } });
  const problems = result.skipped.map(({ name, reason }) => ` ${name} stays there: ${reason}.`);
  await (result.restored ? refreshItem(itemId, ids[0]) : refreshAll());
  const words = `Put back ${count(result.restored, "photo")} from the bin.${problems.join("")}`;
  notify(words, { isProblem: problems.length > 0 });
}
