// Background Fetch sends any request through Chrome's download service, where Fetch does not see it. Denying its
// permission does not stop it, so it is taken from every page, world and service worker.
Reflect.deleteProperty(globalThis.ServiceWorkerRegistration?.prototype ?? {}, "backgroundFetch");
Reflect.deleteProperty(globalThis, "BackgroundFetchManager");
