target_sources(
  orthonet
  PRIVATE array_header.cpp
          binary_rows.cpp
          cells.cpp
          cell_meaning.cpp
          column_names.cpp
          column_reader.cpp
          csv_writer.cpp
          input_file.cpp
          json.cpp
          model_file.cpp
          output_file.cpp
          records.cpp
          row_reader.cpp
          row_writer.cpp
          table_dialect.cpp
          table_layout.cpp
          table_reader.cpp
          tensor_file.cpp
          text_buffer.cpp
          text_rows.cpp
          transform_file.cpp
          window_joiner.cpp
          windowed_rows.cpp
          wiring_json.cpp)
target_link_libraries(orthonet PRIVATE ZLIB::ZLIB Iconv::Iconv
                                       $<BUILD_INTERFACE:FastFloat::fast_float>)
