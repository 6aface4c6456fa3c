def fusion() -> None:
    raise NotImplementedError
