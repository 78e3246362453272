"""Models, and the gateway that every call goes through."""
