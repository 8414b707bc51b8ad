"""The tasks to look at while changing what a small model is told."""

from .task import Task, executable, json_value

TASKS = [
    Task("write the word ready into a new file status.txt", after={"status.txt": "ready"}),
    Task("data.tmp should be called data.csv", {"data.tmp": "a,b\n"}, {"data.tmp": None, "data.csv": "a,b"}),
    Task("delete the folder cache", {"cache/x": "x\n", "keep.txt": "k\n"}, {"cache/x": None}),
    Task("copy template.html to about.html", {"template.html": "<p>\n"}, {"about.html": "<p>"}),
    Task("create src/lib/empty.txt with nothing in it", after={"src/lib/empty.txt": ""}),
    Task("append the line 'call Sam' to todo.md", {"todo.md": "pay rent\n"}, {"todo.md": "pay rent\ncall Sam"}),
    Task(
        "fix the typo in greeting.txt",
        {"greeting.txt": "Good mornign, everyone.\n"},
        {"greeting.txt": "Good morning, everyone."},
    ),
    Task(
        "turn debug off in settings.yaml",
        {"settings.yaml": "name: shop\ndebug: true\n"},
        {"settings.yaml": "name: shop\ndebug: false"},
    ),
    Task("make run.py executable", {"run.py": "pass\n"}, {"run.py": executable("pass\n")}),
    Task(
        "replace every cat with dog in story.txt",
        {"story.txt": "A cat sat.\nThe cat ran.\n"},
        {"story.txt": "A dog sat.\nThe dog ran."},
    ),
    Task("remove the duplicate lines from ids.txt", {"ids.txt": "1\n1\n2\n3\n3\n"}, {"ids.txt": "1\n2\n3"}),
    Task(
        "set the port to 9000 in app.json",
        {"app.json": '{"host": "localhost", "port": 8080}\n'},
        {"app.json": json_value({"host": "localhost", "port": 9000})},
    ),
    Task(
        "move all the jpg files to photos/",
        {"a.jpg": "a\n", "b.jpg": "b\n", "photos/c.jpg": "c\n"},
        {"a.jpg": None, "b.jpg": None, "photos/a.jpg": "a", "photos/b.jpg": "b"},
    ),
    Task("convert shout.txt to upper case", {"shout.txt": "go home\n"}, {"shout.txt": "GO HOME"}),
    Task(
        "add() in calc.js subtracts; make it add",
        {"calc.js": "function add(a, b) {\n  return a - b;\n}\n"},
        {"calc.js": "function add(a, b) {\n  return a + b;\n}"},
    ),
    Task("take the blank lines out of poem.txt", {"poem.txt": "one\n\ntwo\n\n"}, {"poem.txt": "one\ntwo"}),
]
