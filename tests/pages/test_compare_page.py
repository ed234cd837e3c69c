from tests.pages.test_choices import answer, board, said  # noqa: F401


def add_sweep(board):  # noqa: F811
    for name, level in {"a": 10, "b": 20, "c": 30}.items():
        for seed in range(3):
            rows = "".join(f"{s},{s + level + seed},{level + seed}\n" for s in range(1, 50))
            board.add(f"{name}_seed{seed}.csv", f"step,reward,kl\n{rows}")


def test_a_link_keeps_its_runs_and_metric_and_shows_the_filter(board):  # noqa: F811
    add_sweep(board)
    runs = [f"{name}_seed{seed}" for name in "bc" for seed in range(3)]
    app = board.open("compare", runs=runs, metric="kl")
    assert "b is better than c" in answer(app)
    assert "Filter: 6 of 9 runs" in said(app)
    assert "c is better than b" in answer(app.selectbox("better").select("higher").run())
    app = next(b for b in app.button if b.label == "Clear the filter").click().run()
    assert ("each of the other 2" in answer(app), "runs" in app.query_params) == (True, False)


def test_the_page_does_not_open_on_unrelated_tasks(board):  # noqa: F811
    for name in ("Maze-v0", "Pong-v5"):
        for seed in range(2):
            board.add(f"{name}_seed{seed}.csv", f"step,reward\n1,{seed}\n2,3\n")
    assert "No two groups seem to be on the same task" in answer(board.open("compare"))
    assert "different tasks" in answer(board.open("compare", groups=["Maze-v0", "Pong-v5"]))
