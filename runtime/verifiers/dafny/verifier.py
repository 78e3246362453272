class DafnyVerifier:
    def __init__(self, slots):
        self._slots = slots
