"""The routes that the network may call too. Their annotations check each request, and make the document."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, get_type_hints
from urllib.parse import urlencode

from flask import Blueprint, Response, after_this_request, request
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

PAGE_SIZE, LARGEST_PAGE = 100, 1000
_ANY: TypeAdapter[Any] = TypeAdapter(Any)
View = TypeVar("View", bound=Callable[..., Any])

routes = Blueprint("public", __name__)


class Given(BaseModel):
    """A misspelt key is refused, since skipping it could drop a limit."""

    model_config = ConfigDict(extra="forbid")


class Paging(Given):
    after: str = Field(default="", max_length=2000)
    limit: int = Field(default=PAGE_SIZE, ge=1, le=LARGEST_PAGE)


@dataclass(frozen=True)
class Route:
    method: str
    rule: str
    status: int
    view: Callable[..., Any]
    query: type[BaseModel] | None
    body: type[BaseModel] | None
    reply: Any


ROUTES: list[Route] = []


def public(method: str, rule: str, status: int = 200) -> Callable[[View], View]:
    """The view may take `query` and `body`, as models. It returns a model, or a list of them."""

    def register(view: View) -> View:
        hints = get_type_hints(view)
        route = Route(method, rule, status, view, hints.get("query"), hints.get("body"), hints["return"])

        @wraps(view)
        def checked(**given: object) -> Response:
            if route.query:
                given["query"] = route.query.model_validate(request.args.to_dict())
            if route.body:
                given["body"] = route.body.model_validate_json(request.get_data(), strict=True)
            return Response(_ANY.dump_json(view(**given)), status, mimetype="application/json")

        ROUTES.append(route)
        routes.add_url_rule(rule, view_func=checked, methods=[method], provide_automatic_options=False)
        return view

    return register


def link_next(query: Paging, after: str) -> None:
    link = f"{request.path}?{urlencode(query.model_dump(exclude_unset=True) | {'after': after})}"

    @after_this_request
    def add(response: Response) -> Response:
        response.headers["Link"] = f'<{link}>; rel="next"'
        return response
