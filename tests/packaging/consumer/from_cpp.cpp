// The headers compile as C++, and their names link.
#include <cube/cube.h>

#include <iostream>

int main()
{
    cube_options resources = CUBE_OPTIONS_INIT;
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    cube_result *result;
    cube_error error;
    if (cube_tables_query(nullptr, "SELECT 6 * 7", &resources, &options, &result, &error) != CUBE_OK) {
        std::cerr << error.message << '\n';
        return 1;
    }
    std::cout << cube_result_value(result, 0, 0).integer << '\n';
    cube_result_free(result);
}
