"""Runs a command beside a loopback server that speaks OpenAI's chat protocol.

Its "model" calls a case urgent if the note mentions chest pain. Usage: server.py COMMAND...
"""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = json.dumps(request["messages"])
        reply = json.dumps({"urgent": "Yes" if "chest pain" in prompt else "No"})
        message = {"role": "assistant", "content": reply}
        completion = {
            "model": request["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(reply) // 4},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(completion).encode())

    def log_message(self, *_):
        pass


with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
    Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/v1"
    provider = {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "dummy-key"}
    status = subprocess.call(sys.argv[1:], env=os.environ | provider)
    server.shutdown()
sys.exit(status)
