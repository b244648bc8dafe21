// The arrow that leads the visitor through an advised turn.

import { $ } from "./dom.js";
import { signedDeg } from "./sensors.js";

const CLOSE_ENOUGH_DEG = 12;

let targetYaw = null;

// With no yaw to follow, the advice stays as words.
export function showTurn(advice, yawAtLook) {
  const canFollow = advice.turn_deg !== undefined && yawAtLook !== null;
  targetYaw = canFollow ? yawAtLook + advice.turn_deg : null;
  $("turn").hidden = false;
  $("turn").classList.remove("there");
  $("arrow").toggleAttribute("hidden", !canFollow);
  $("turn-text").textContent =
    advice.turn_deg === undefined ? advice.text : `${advice.text}, then look again`;
  $("turn-left").textContent = "";
}

export function hideTurn() {
  targetYaw = null;
  $("turn").hidden = true;
}

export function followTurn(yaw) {
  if (targetYaw === null || yaw === null) return;
  const remaining = signedDeg(targetYaw - yaw);
  const isThere = Math.abs(remaining) <= CLOSE_ENOUGH_DEG;
  $("arrow").style.rotate = `${remaining}deg`;
  $("turn-left").textContent = isThere ? "" : `${Math.abs(remaining).toFixed(0)}° to go`;
  // The words change only when their meaning does, since a screen reader speaks each change.
  const words = isThere ? "Hold it there, and look" : `Turn ${remaining > 0 ? "right" : "left"}`;
  if ($("turn-text").textContent !== words) $("turn-text").textContent = words;
  if (isThere && !$("turn").classList.contains("there")) navigator.vibrate?.(40);
  $("turn").classList.toggle("there", isThere);
}
