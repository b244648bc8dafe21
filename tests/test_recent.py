from lookabout.compute.recent import Recent


def test_the_longest_unused_values_make_room_by_their_size():
    recent, made = Recent(10, len), []

    def ask(*texts):
        for text in texts:
            assert recent.get(text, lambda text=text: made.append(text) or text) == text

    ask("aaaa", "bbbb", "aaaa", "cccc", "aaaa", "cccc", "bbbb")
    assert made == ["aaaa", "bbbb", "cccc", "bbbb"]
    ask("too long to be kept", "too long to be kept", "bbbb", "bbbb")
    assert made[4:] == ["too long to be kept", "too long to be kept", "bbbb"]
