from django.http import Http404, HttpRequest, HttpResponse


def page(request: HttpRequest, pk: int) -> HttpResponse:
    raise Http404
