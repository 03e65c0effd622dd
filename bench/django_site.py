"""A Django site of one page for bench/app-pages: a logged-in user's session, and a list of users.

    django_site.py ROUTE_FILE PORT
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any
from wsgiref.simple_server import make_server


def django(module: str) -> Any:
    """Django has no type annotations, and most of its modules need the settings first."""
    return import_module(f"django{module}")


def database_port() -> int:
    return int(Path(sys.argv[1]).read_text())


def front_page(request: Any) -> Any:
    users = django(".contrib.auth.models").User.objects
    names = ", ".join(user.username for user in users.order_by("-id")[:10])
    return django(".http").HttpResponse(f"{request.user.username} sees {users.count()} users: {names}")


django(".conf").settings.configure(
    SECRET_KEY="a throwaway site",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=[f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    DATABASES={
        "default": dict(
            ENGINE="django.db.backends.mysql",
            HOST="127.0.0.1",
            PORT=database_port(),
            NAME="django",
            USER="app",
            PASSWORD="secret",
        )
    },
)
application = django(".core.wsgi").get_wsgi_application()
urlpatterns = [django(".urls").path("", front_page)]
django(".core.management").call_command("migrate", verbosity=0)
members = [django(".contrib.auth.models").User.objects.create(username=f"member{n}") for n in range(30)]
browser = django(".test").Client()
browser.force_login(members[0])
django(".db").connection.close()


def routed(environ: dict[str, Any], start_response: Any) -> Any:
    django(".db").connection.settings_dict["PORT"] = database_port()
    environ["HTTP_COOKIE"] = f"sessionid={browser.cookies['sessionid'].value}"
    return application(environ, start_response)


make_server("127.0.0.1", int(sys.argv[2]), routed).serve_forever()
