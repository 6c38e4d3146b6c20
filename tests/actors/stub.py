"""A neighbour that only listens."""

from sparksim.actors import SimActor


class Stub(SimActor):
    """Keeps what it is sent. `replies` gives, by message type, a function that makes the answer."""

    def __init__(self, env, address, replies=None):
        super().__init__(env, address)
        self.received = []
        self.replies = replies or {}

    @classmethod
    def at(cls, env, address, replies=None):
        cls.start(env, address, replies)
        return env.inbox(address).actor

    def on_receive(self, message):
        self.received.append(message)
        return self.replies.get(type(message), lambda _: None)(message)

    def got(self, kind):
        return [message for message in self.received if isinstance(message, kind)]
