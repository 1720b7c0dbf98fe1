"""Stand-ins for BabelNet on loopback, with made-up content, speaking the protocols of its package.

Run as a program, this serves the RPC mode.
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

KEY = "5ecre7-key-0f-the-tests"
QUOTA_MESSAGE = (
    "Your key is not valid or the daily requests limit has been reached. Please visit http://babelnet.org."
)
POS = {"n": "NOUN", "v": "VERB"}

# Id: degree, and senses as (language, lemma, WordNet's sense number or None). Ids are in the wrong order.
SYNSETS = {
    "bn:00000001n": (900, [("EN", "bank", None), ("DE", "Bank", None)]),
    "bn:00000002n": (950, [("EN", "bank", 2), ("DE", "Bank", None)]),
    "bn:00000003n": (10, [("EN", "bank", 1), ("DE", "Ufer", None)]),
    "bn:00000004n": (10, [("EN", "river", 1), ("DE", "Fluss", None)]),
    "bn:00000005v": (10, [("EN", "bank", 1)]),
    "bn:00000006n": (10, [("EN", "otter", 1)]),
}
POINTER = {"fSymbol": "@", "name": "", "shortName": "", "relationGroup": "HYPERNYM", "isAutomatic": False}
EDGE = {"language": "EN", "pointer": POINTER, "target": "bn:00000006n", "weight": 0, "normalizedWeight": 0}


def matching_ids(lemma, language, pos):
    return [
        synset
        for synset, (_, senses) in SYNSETS.items()
        if POS[synset[-1]] == pos and (language, lemma.lower()) in [(s[0], s[1].lower()) for s in senses]
    ]


def synset_reply(synset, with_degree):
    degree, senses = SYNSETS[synset]
    lists = ("wnOffsets", "glosses", "examples", "images", "categories", "translations", "filterLangs")
    return {
        "senses": [sense_reply(synset, *sense) for sense in senses],
        "synsetType": "CONCEPT",
        "bkeyConcepts": False,
        **{name: [] for name in lists},
        **{name: {} for name in ("domains", "lnToCompound", "lnToOtherForm")},
        **({"synsetDegree": degree} if with_degree else {}),
    }


def sense_reply(synset, language, lemma, number):
    properties = {"fullLemma": lemma, "language": language, "pos": POS[synset[-1]], "senseKey": ""}
    if number is None:
        return {"type": "BabelSense", "properties": {**properties, "source": "WIKI"}}
    return {
        "type": "WordNetSense",
        "properties": {**properties, "source": "WN", "wordNetSenseNumber": number},
    }


class OnlineServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v9/service"
        self.packets = []
        self.quota = 1000
        self.refusal = 200, json.dumps({"message": QUOTA_MESSAGE})
        self.with_degree = True
        self.edition = "V5_3"

    def lemmas_asked(self):
        return [(p["lemmas"][0], p["poses"][0]) for p in self.packets if p["callType"] == "GET_SYNSETS"]

    def answer(self, packet):
        if packet["RFKey"] != KEY or self.quota == 0:
            return self.refusal
        self.quota -= 1
        self.packets.append(packet)
        match packet["callType"]:
            case "GET_VERSION":
                reply = self.edition
            case "GET_SYNSETS":
                found = matching_ids(packet["lemmas"][0], packet["searchLanguages"][0], packet["poses"][0])
                reply = [{"id": synset, "pos": POS[synset[-1]], "source": "BABELNET"} for synset in found]
            case "GET_PRIVATESYNSET":
                reply = synset_reply(packet["synsetIDs"][0]["id"], self.with_degree)
            case "GET_SUCCESSORS":
                reply = [EDGE] * SYNSETS[packet["synsetIDs"][0]["id"]][0]
        return 200, json.dumps(reply)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        status, body = self.server.answer(json.loads(form["p"][0]))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def serve_rpc():
    """Replies are the package's own objects, so BABELNET_CONF must point its import at an OnlineServer."""
    import babelnet
    import zerorpc
    import zmq
    from babelnet.synset import SynsetType, _OfflineBabelSynset

    class Index:
        def version(self, call):
            return babelnet.version()

        def get_synsets(self, call):
            if call["args"] == ("crash",):
                raise OSError("the index is unreadable")
            return [self._offline(synset) for synset in babelnet.get_synsets(*call["args"], **call["kwargs"])]

        def _offline(self, online):
            synset = _OfflineBabelSynset(
                online.id, [], online.senses(), [], [], [], SynsetType.CONCEPT, {}, [], set(), False, {}
            )
            synset._synset_degree = online.synset_degree
            for sense in synset.senses():
                sense.synset = None
            return synset

    server = zerorpc.Server(Index())
    server.bind("tcp://127.0.0.1:*")
    print(server._events._socket.getsockopt_string(zmq.LAST_ENDPOINT), flush=True)
    server.run()


if __name__ == "__main__":
    serve_rpc()
