import selectors


def relay(one, other, before_reading=lambda source: None):
    """Copies both ways until either end closes. `select()` would fail past 1,024 open files."""
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, other)
        selector.register(other, selectors.EVENT_READ, one)
        while True:
            for key, _ in selector.select():
                before_reading(key.fileobj)
                if not (data := key.fileobj.recv(65_536)):
                    return
                key.data.sendall(data)
