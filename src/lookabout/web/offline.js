// The service worker. An installed page still opens with no network, and can say so.

const STORE = "pages";
const PAGE_PARTS = ["document", "script", "style", "worker", "manifest"];

addEventListener("fetch", (event) => {
  if (!PAGE_PARTS.includes(event.request.destination)) return;
  event.respondWith(fromNetworkOrStore(event.request));
});

async function fromNetworkOrStore(request) {
  const store = await caches.open(STORE);
  try {
    const response = await fetch(request);
    if (response.ok) await store.put(request, response.clone()).catch(() => {});
    return response;
  } catch {
    return (await store.match(request)) ?? Response.error();
  }
}
