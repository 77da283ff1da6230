// WebRTC sends over UDP to any host, where neither Fetch nor the context's proxy sees it.
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) Reflect.deleteProperty(globalThis, name);
